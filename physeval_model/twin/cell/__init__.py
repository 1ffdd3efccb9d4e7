"""The practice cell: a twin that is unlike the one that `mini` was trained in, recorded as hardware would be."""
