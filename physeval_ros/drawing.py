"""Drawing the images that are wanted, and each only once."""

from collections.abc import Collection

import numpy as np

from physeval_model.recordings.start import millimetres
from physeval_model.world import Observation
from physeval_ros.topics import COLOUR, CONTROLS, DEPTH, MOTION, ROBOT_TO_SCENE, SCENE_TO_GRIPPER, VIEWS, Stream


class Drawing:
    """A world at rest repeats its observation. The very same arrays then come back, so encoders can skip them too."""

    def __init__(self, in_metres: Collection[str] = ()) -> None:
        """`in_metres` are the cameras whose depth is floating point, with NaN for none."""
        self._in_metres = in_metres
        self._observation: Observation | None = None
        self._images: dict[Stream, np.ndarray] = {}

    def draw(self, observation: Observation, wanted: Collection[Stream]) -> dict[Stream, np.ndarray]:
        """Controls are left out in a world that has none."""
        if observation is not self._observation:
            self._observation, self._images = observation, {}
        missing = [stream for stream in wanted if stream not in self._images]
        if cameras := _cameras(missing, VIEWS):
            views = observation.views(cameras)
            for stream in missing:
                if stream.kind == COLOUR:
                    self._images[stream] = views[stream.camera].rgb
                elif stream.kind == DEPTH and stream.camera in self._in_metres:
                    depth_m = views[stream.camera].depth_m
                    self._images[stream] = np.where(depth_m > 0, depth_m, np.nan).astype(np.float32)
                elif stream.kind == DEPTH:
                    self._images[stream] = millimetres(views[stream.camera].depth_m)
        if (cameras := _cameras(missing, CONTROLS)) and (controls := observation.controls(cameras)):
            from physeval_model.controls.colours import heatmap

            for stream in missing:
                if stream.kind == MOTION:
                    self._images[stream] = controls[stream.camera].motion
                elif stream.kind == ROBOT_TO_SCENE:
                    self._images[stream] = heatmap(controls[stream.camera].robot_to_scene_m)
                elif stream.kind == SCENE_TO_GRIPPER:
                    self._images[stream] = heatmap(controls[stream.camera].scene_to_gripper_m)
        return {stream: self._images[stream] for stream in wanted if stream in self._images}


def _cameras(streams: Collection[Stream], kinds: Collection[str]) -> list[str]:
    return list(dict.fromkeys(stream.camera for stream in streams if stream.kind in kinds))
