"""A study: policies × tasks × starts, run in parallel, kept on disk, and reported."""
