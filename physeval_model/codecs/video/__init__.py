"""What the codecs that predict RGB-D video share: pictures, references, controls, rollouts and training films."""
