"""Calibration from colour video and joints alone: no depth, no marker, no intrinsics and no first guess."""

from physeval_model.calibration.colour.videos import FoundCamera, VideoCalibration, calibrate_from_video

__all__ = ["FoundCamera", "VideoCalibration", "calibrate_from_video"]
