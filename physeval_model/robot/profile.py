"""A profile: what PhysEval needs to know about a robot beyond its URDF."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, field_validator, model_serializer

from physeval_model.bundled import SHARE
from physeval_model.errors import InputError
from physeval_model.geometry.camera import Camera
from physeval_model.robot.section import Positive, Section
from physeval_model.robot.wire_profile import WireProfile
from physeval_model.yaml_files import read_yaml

PROFILES = SHARE / "config" / "profiles"
DEFAULT_PROFILE = "dual_arm"
MAX_IMAGE_SIDE = 4096
MAX_DISTORTION = 0.03
"""At the image's corner, as a share of its distance from the middle. Depth cameras' colour lenses are within this."""

Row = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class CameraProfile(Section):
    link: str | None = None
    """The link that carries the camera; by default the URDF's root."""
    T_link_optical: tuple[Row, Row, Row, Row]
    camera_info: Path

    @field_validator("T_link_optical")
    @classmethod
    def _is_rigid(cls, rows: tuple[Row, ...]) -> tuple[Row, ...]:
        T = np.array(rows)
        rotation = T[:3, :3]
        if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02) or np.linalg.det(rotation) < 0:
            raise ValueError("its upper left 3×3 is not a rotation")
        if not np.allclose(T[3], (0, 0, 0, 1)):
            raise ValueError("its last row must be 0, 0, 0, 1")
        return rows


class GripperProfile(Section):
    joints: dict[str, FiniteFloat] = Field(min_length=1)
    """Finger joint = factor × opening."""
    max_speed_m_s: Positive = 0.15


class Limits(Section):
    """In the URDF's units. What is left out stays as the URDF has it."""

    lower: FiniteFloat | None = None
    upper: FiniteFloat | None = None
    max_speed: Positive | None = None


class Profile(Section):
    format: Literal[1] = 1
    extends: str | None = Field(default=None, exclude=True)
    """Another profile, which gives each top-level key that this one leaves out."""
    urdf: Path | None = None
    cameras: dict[Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")], CameraProfile] = Field(default={})
    grippers: dict[str, GripperProfile] = Field(default={})
    rate_hz: Positive = 30.0
    servo_lag_s: Annotated[FiniteFloat, Field(ge=0)] = 0.05
    home: dict[str, FiniteFloat] = Field(default={})
    """Where the twin's arms begin, and where bundled policies return to."""
    limits: dict[str, Limits] = Field(default={})
    wire: WireProfile = Field(default=WireProfile(), exclude=True)
    """Left out of dumps, which identify the robot in stored results: no world depends on it."""

    @model_serializer(mode="wrap")
    def _without_empty_limits(self, dump: Any) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if key != "limits" or value}


class _Matrix(BaseModel):
    data: list[FiniteFloat]


class _CameraInfo(BaseModel):
    """A `CameraInfo` as `ros2 topic echo` writes it, or a file of camera_calibration."""

    model_config = ConfigDict(populate_by_name=True)
    width: int = Field(alias="image_width", gt=0, le=MAX_IMAGE_SIDE)
    height: int = Field(alias="image_height", gt=0, le=MAX_IMAGE_SIDE)
    k: list[FiniteFloat] | _Matrix = Field(alias="camera_matrix")
    d: list[FiniteFloat] | _Matrix = Field(default=[], alias="distortion_coefficients")


def profile_path(name: str | Path, folder: Path = Path()) -> Path:
    """A bundled profile's file, or the file that was named."""
    bundled = {path.stem: path for path in PROFILES.glob("*.yaml")}
    path = bundled.get(str(name), folder / Path(name).expanduser())
    if not path.is_file():
        raise InputError(f"Profile '{name}' is neither a file nor a bundled profile ({', '.join(sorted(bundled))}).")
    return path.resolve()


def read_profile(name: str | Path, extending: tuple[Path, ...] = ()) -> Profile:
    """With all that it takes from the profile that it extends. Every path in it is relative to its own file."""
    path = profile_path(name)
    if path in extending:
        raise InputError(f"{path} extends itself, through `extends` in {extending[-1]}.")
    profile = read_yaml(path, Profile)
    if profile.extends is not None:
        try:
            base_path = profile_path(profile.extends, path.parent)
        except InputError as error:
            raise InputError(f"{path}: extends: {error}") from error
        base = _seen_from(path.parent, read_profile(base_path, (*extending, path)), base_path.parent)
        profile = base.model_copy(update={key: getattr(profile, key) for key in profile.model_fields_set})
    if not profile.cameras:
        raise InputError(f"{path}: cameras: a profile needs at least 1 camera, or `extends` a profile that has one.")
    return profile


def _seen_from(folder: Path, profile: Profile, own_folder: Path) -> Profile:
    def moved(path: Path) -> Path:
        return Path(os.path.relpath((own_folder / path).resolve(), folder))

    cameras = {name: c.model_copy(update={"camera_info": moved(c.camera_info)}) for name, c in profile.cameras.items()}
    return profile.model_copy(update={"urdf": profile.urdf and moved(profile.urdf), "cameras": cameras})


def read_camera(path: Path) -> Camera:
    info = read_yaml(path, _CameraInfo)
    k, d = (numbers.data if isinstance(numbers, _Matrix) else numbers for numbers in (info.k, info.d))
    if len(k) != 9 or min(k[0], k[4]) <= 0:
        raise InputError(f"{path}: the camera matrix needs 9 numbers with positive focal lengths, not {k}.")
    corner_px = np.hypot(info.width, info.height) / 2
    radial = sum(factor * (corner_px / k[0]) ** (2 * power) for power, factor in enumerate([*d[:2], *d[4:5]], 1))
    if abs(radial) > MAX_DISTORTION:
        raise InputError(
            f"{path}: its lens distortion moves the corners by {abs(radial) * corner_px:.0f} pixels, and PhysEval "
            "draws pinhole cameras. Use rectified images, with their camera matrix and no distortion."
        )
    return Camera(info.width, info.height, k[0], k[4], k[2], k[5])
