"""The robot's own errors, which all cameras share: an offset for each joint, and the place of each further arm."""

import numpy as np
from jaxtyping import Float, Int

from physeval_model.calibration.colour.film import Film
from physeval_model.calibration.colour.guess import HELD, Guess
from physeval_model.calibration.priors import prior_sigmas
from physeval_model.calibration.rig import Rig
from physeval_model.robot.robot import Robot
from physeval_model.scene.sighting import robot_layer

TIGHTER = 0.4
"""Than with depth. These spreads decide what no picture can, such as a turn of the whole cell about the first arm."""
SPEED_SPAN_S = 0.04


class Mechanism:
    """`errors` are a `Rig`'s corrections."""

    def __init__(self, robot: Robot, held: bool) -> None:
        self.robot, self.layer = robot, robot_layer(robot)
        self.spread = np.maximum((0 if held else TIGHTER) * prior_sigmas(Rig.of(robot)), HELD)

    def rig(self, errors: np.ndarray) -> Rig:
        return Rig(self.robot, {}, errors)

    def corrections(self, errors: np.ndarray) -> tuple[dict[str, float], dict[str, np.ndarray]]:
        """The profile's `joint_offsets` and `joint_origins`, with these errors added."""
        return self.rig(errors * (self.spread > HELD)).profile_values()


class Shots:
    """Some frames of a film, as a guess has them."""

    def __init__(self, mechanism: Mechanism, errors: np.ndarray, film: Film, guess: Guess, frames: np.ndarray) -> None:
        self._rig, self._link, self._guess = mechanism.rig(errors), film.link, guess
        self._in_clip = np.eye(len(guess.lags_s))[film.clips[frames]]
        delays_s = guess.delay_s + self._in_clip @ guess.lags_s
        earlier, now, later = (film.joints_at(frames, delays_s + s * SPEED_SPAN_S) for s in (0.5, 0, -0.5))
        self._speeds = (later - earlier) / SPEED_SPAN_S
        self.Ts_world_link = self._rig.link_poses(now)
        self.Ts_world_camera = self.Ts_world_link[:, film.link] @ guess.T_link_optical

    def in_camera(self, shots: Int[np.ndarray, " n"], points_world: Float[np.ndarray, "n 3"]) -> np.ndarray:
        Ts = self.Ts_world_camera[shots]
        return np.einsum("nji,nj->ni", Ts[:, :3, :3], points_world - Ts[:, :3, 3])

    def project(
        self, shots: Int[np.ndarray, " n"], links: Int[np.ndarray, " n"], points_world: Float[np.ndarray, "n 3"]
    ) -> tuple[Float[np.ndarray, "n 2"], Float[np.ndarray, "n 2 3"], Float[np.ndarray, "n 2 unknown+error"]]:
        """Pixels of points on links, with their derivatives by the point, and by all that is unknown."""
        points_camera = self.in_camera(shots, points_world)
        pixels, by_point_camera, by_optics = self._guess.project(points_camera)
        by_point = by_point_camera @ self.Ts_world_camera[shots, :3, :3].swapaxes(1, 2)
        twists = self._rig.link_twists(self.Ts_world_link)
        by_twist = np.concatenate([by_point, np.cross(points_world[:, None], by_point)], axis=-1)
        by_error = by_twist @ (twists - twists[:, [self._link]])[shots, links]
        by_delay = -by_error[..., : self._speeds.shape[1]] @ self._speeds[shots, :, None]
        by_turn = np.cross(by_point_camera, points_camera[:, None])
        slopes = [-by_point_camera, by_turn, by_optics, by_delay, by_delay * self._in_clip[shots, None], by_error]
        return pixels, by_point, np.concatenate(slopes, axis=-1)
