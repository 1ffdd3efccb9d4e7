"""A camera's calibration file."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from physeval_model.errors import InputError
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.lens import COEFFICIENT_COUNTS, Lens
from physeval_model.whole_files import write_whole
from physeval_model.world import MAX_IMAGE_SIDE
from physeval_model.yaml_files import read_yaml

LEAST_COVERAGE = 0.5
_OTHER_NAMES = {"fisheye": "equidistant", "kannala_brandt": "equidistant", "radtan": "plumb_bob"}


class _Matrix(BaseModel):
    data: list[FiniteFloat]


class CameraInfo(BaseModel):
    """A `CameraInfo` as `ros2 topic echo` writes it, or a file of camera_calibration."""

    model_config = ConfigDict(populate_by_name=True)
    width: int = Field(alias="image_width", gt=0, le=MAX_IMAGE_SIDE)
    height: int = Field(alias="image_height", gt=0, le=MAX_IMAGE_SIDE)
    k: list[FiniteFloat] | _Matrix = Field(alias="camera_matrix")
    d: list[FiniteFloat] | _Matrix = Field(default=[], alias="distortion_coefficients")
    distortion_model: str | None = None

    def lens(self, source: object) -> Lens:
        """`source` begins the errors."""
        k, d = (numbers.data if isinstance(numbers, _Matrix) else numbers for numbers in (self.k, self.d))
        if len(k) != 9 or min(k[0], k[4]) <= 0:
            raise InputError(f"{source}: the camera matrix needs 9 numbers with positive focal lengths, not {k}.")
        raw = Camera(self.width, self.height, k[0], k[4], k[2], k[5])
        model = (self.distortion_model or ("plumb_bob" if len(d) <= 5 else "rational_polynomial")).lower()
        model = _OTHER_NAMES.get(model, model)
        if not d or (not any(d) and model != "equidistant"):
            return Lens(raw)
        if model not in COEFFICIENT_COUNTS:
            raise InputError(f"{source}: distortion_model is '{model}', not one of {', '.join(COEFFICIENT_COUNTS)}.")
        # Drivers pad the list with zeros, and leave zeros off its end.
        needed = max((index + 1 for index, number in enumerate(d) if number), default=0)
        if needed > (most := max(counts := COEFFICIENT_COUNTS[model])):
            raise InputError(f"{source}: {model} has at most {most} distortion coefficients, not {needed}.")
        count = min(n for n in counts if n >= min(len(d), most))
        lens = Lens(raw, model, tuple([*d, *[0.0] * count][:count]))
        if lens.coverage < LEAST_COVERAGE:
            raise InputError(
                f"{source}: only {lens.coverage:.0%} of the image can be rectified with the {model} coefficients {d}. "
                "Check the model and their order, or give images that are cropped to a narrower field."
            )
        return lens


def read_lens(path: Path) -> Lens:
    return read_yaml(path, CameraInfo, echoed=True).lens(path)


def message_lens(message: Any, topic: str) -> Lens:
    """Of a `CameraInfo` message of ROS 2, or of ROS 1, which has its matrices in upper case."""
    k, d = (list(map(float, getattr(message, key if hasattr(message, key) else key.upper()))) for key in "kd")
    try:
        info = CameraInfo.model_validate(
            {"width": message.width, "height": message.height, "k": k, "d": d}
            | {"distortion_model": message.distortion_model}
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{topic}: {fault['loc'][0]}: {fault['msg']}.") from error
    return info.lens(topic)


def camera_text(camera: Camera | Lens) -> str:
    """In the form of camera_calibration."""
    lens = camera if isinstance(camera, Lens) else Lens(camera)
    d = [float(number) for number in lens.coefficients or (0.0,) * 5]
    content = {
        "image_width": int(lens.raw.width),
        "image_height": int(lens.raw.height),
        "camera_matrix": {"rows": 3, "cols": 3, "data": lens.raw.matrix.ravel().tolist()},
        "distortion_model": lens.model,
        "distortion_coefficients": {"rows": 1, "cols": len(d), "data": d},
    }
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=120)


def write_camera(camera: Camera | Lens, path: Path) -> None:
    write_whole(path, camera_text(camera).encode())
