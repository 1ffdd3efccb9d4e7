"""From a reference and an attempted stride to what each token can be told of them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Shaped

from physeval_model.codecs.injection import Control
from physeval_model.codecs.motion.contact import CONTACT_CHANNELS, TOKENS, read_crops
from physeval_model.codecs.motion.crops import SLOTS, Crops, choose_crops, pivots
from physeval_model.codecs.motion.latent import PART_UNIT
from physeval_model.codecs.motion.patches import HAND_KINDS, PATCHES, Hands, Shapes
from physeval_model.codecs.motion.state import LONG_AT_REST, Attempt, State
from physeval_model.geometry.poses import difference, displace, invert

REFERENCE_CHANNELS = 43
CONTROL_CHANNELS: dict[Control, int] = {"motion": 28, "contact": CONTACT_CHANNELS, "action_maps": 39, "poses": 24}
_MARKS = np.vstack([np.zeros(3), 0.1 * np.eye(3)])
"""An action map's disc, and the tips of its axes, in the tool's frame."""
_BODY = np.repeat(np.arange(1 + SLOTS), PATCHES)
"""For each token: 0 for the hand, 1 + slot for a part."""
_KINDS = np.eye(3 + SLOTS, dtype=np.float32)[[*HAND_KINDS, *(2 + _BODY[PATCHES:])]]
POSITIONS = torch.tensor([[4 * body, 0, 0] for body in _BODY])


class Encoded(NamedTuple):
    reference: Float[torch.Tensor, "crop token reference"]
    controls: dict[Control, Callable[[], torch.Tensor]]
    crops: Crops
    frames: Float[np.ndarray, "crop 3 3"]
    """Rows are the axes that a crop's vectors are given in: z is up, and the fingers close along y."""
    Ts_part_pivot: Float[np.ndarray, "crop slot 4 4"]


def into_frames(frames: np.ndarray, motions: Float[np.ndarray, "crop n 6"]) -> Float[np.ndarray, "crop n 6"]:
    """In a mirrored frame a rotation turns the other way. With the frames transposed, this is its own inverse."""
    handed = np.sign(np.linalg.det(frames))[:, None, None]
    axes = frames.swapaxes(1, 2)
    return np.concatenate([motions[..., :3] @ axes, motions[..., 3:6] @ axes * handed], axis=-1)


def encode(
    hands: Hands, shapes: Shapes, state: State, attempt: Attempt, mirror: np.random.Generator | None = None
) -> Encoded | None:
    """None if nothing can be in the way or move.

    With `mirror`, each crop is reflected at random: physics is the same in a mirror, so that is more data.
    """
    Ts_hand = np.stack([state.Ts_world_link[:, hands.links], attempt.Ts_world_link[:, hands.links]], axis=1)
    # Numba would compile the kernels again for each memory layout, which takes many seconds.
    state, Ts_hand = State(*map(np.ascontiguousarray, state)), np.ascontiguousarray(Ts_hand)
    crops = choose_crops(hands, shapes, state, attempt, Ts_hand)
    if not len(crops.rows):
        return None
    rows, parts, at = crops.rows[:, None], crops.parts, (crops.rows, crops.hands)
    tool, later = attempt.Ts_world_tool_now[at], attempt.Ts_world_tool[at]
    signs = np.ones((len(tool), 3, 1))
    if mirror is not None:
        signs[:, :2] = mirror.choice([-1.0, 1.0], (len(tool), 2, 1))
    frames = _level_frames(tool) * signs
    Ts_part, Ts_part_pivot = state.Ts_world_part[rows, parts], pivots(shapes, state, attempt, crops)
    pivot = (Ts_part @ Ts_part_pivot)[..., :3, 3].copy()
    origin, carried = tool[:, :3, 3].copy(), (later @ invert(tool))[:, None] @ Ts_part
    last_parts = state.part_motions[rows, parts]
    if len(shapes.levers):
        last_parts[shapes.is_ball[state.shapes[rows, parts]], 3:] = 0
    fingers = crops.rows, hands.openings[crops.other_hands]
    pulls = np.column_stack([state.servo[fingers], attempt.servo_path[:, -1][fingers]]) - state.joints[fingers][:, None]
    contact, places = read_crops(
        hands,
        shapes,
        state,
        Ts_hand,
        crops,
        origin,
        pivot,
        carried,
        displace(Ts_part, last_parts),
        np.tanh(pulls / 0.002),
        frames,
        signs[:, 1, 0] < 0,
    )

    axes = frames.swapaxes(1, 2)
    middle, attempted, corner = places.transpose(2, 0, 1, 3)
    centres = np.concatenate([origin[:, None], pivot], axis=1)[:, _BODY]
    last_parts[..., :3] += np.cross(last_parts[..., 3:], pivot - Ts_part[..., :3, 3])
    last_hand = state.hand_motions[at]
    last = into_frames(frames, np.concatenate([last_hand[:, None, :6], last_parts], axis=1))
    from_tool, from_centre = (middle - origin[:, None]) @ axes, (middle - centres) @ axes
    last_shift = last[:, _BODY, :3] + np.cross(last[:, _BODY, 3:], from_centre)
    slip = last_shift - last[:, :1, :3] - np.cross(last[:, :1, 3:], from_tool)
    height = middle @ state.planes[crops.rows, :3, None] + state.planes[crops.rows, None, 3:]
    rested = _by_token(0.0, np.minimum(state.rested[rows, parts] / LONG_AT_REST, 1))
    tool_axes = tool[:, :3, :3] * signs.swapaxes(1, 2)
    joint = crops.rows, hands.openings[crops.hands]
    opening = state.joints[joint][:, None, None]
    reference = [
        _KINDS,
        _squashed(from_tool, 0.03),
        _squashed((middle - origin[:, None]) @ tool_axes, 0.02),
        _squashed(from_centre, 0.015),
        _squashed((corner - centres) @ axes, 0.02),
        _squashed(np.minimum(height, 0.3), 0.02),
        np.tanh(height / 0.015),
        _squashed(last_shift, 0.002),
        _squashed(last[:, _BODY, 3:], 0.05),
        _squashed(slip, 0.001),
        rested,
        np.clip(last[:, _BODY] / PART_UNIT, -10, 10) / 2,
        (frames @ tool_axes)[:, :, 1:].reshape(-1, 1, 6),
        opening / 0.03,
        _squashed(last_hand[:, None, 6:], 0.002),
    ]

    pull, step = difference(attempt.Ts_world_tool_free[at], later), difference(later, tool)
    other = (crops.rows, crops.other_hands)
    other_step = difference(attempt.Ts_world_tool[other], attempt.Ts_world_tool_now[other])
    other_step *= np.linalg.norm(attempt.Ts_world_tool_now[other][:, :3, 3] - origin, axis=1, keepdims=True) < 0.3
    motions = into_frames(frames, np.stack([step, pull, other_step], axis=1))
    shift, squeeze = (attempted - middle) @ axes, attempt.servo_path[:, -1][joint][:, None, None] - opening
    fingers_vector = [
        (attempt.joints[joint][:, None, None] - opening) / 0.005,
        _squashed(squeeze, 0.003),
        np.tanh(squeeze / 0.001),
    ]
    vector = [_squashed(motions, np.repeat([0.002, 0.02], 3)).reshape(-1, 1, 18), *fingers_vector]
    present = _by_token(True, parts >= 0)

    def motion() -> torch.Tensor:
        length = _squashed(np.linalg.norm(shift, axis=-1, keepdims=True), 0.0003)
        return _joined([_squashed(shift, 0.001), shift / 0.008, *vector, length], present)

    def action_maps() -> torch.Tensor:
        """How far the marks are from where they were, and are pulled to. A map is drawn at the hand."""
        marks = (_MARKS @ (frames @ tool_axes).swapaxes(1, 2))[:, None]
        shifts = _squashed(motions[:, :, None, :3] + np.cross(motions[:, :, None, 3:], marks), 0.002)
        return _joined([shifts.reshape(-1, 1, 36), *fingers_vector], present & (_BODY == 0)[:, None])

    def poses() -> torch.Tensor:
        """Both hands' commands, in the frame that the tokens are in: a pose in the world would tell them nothing."""
        apart = _squashed((attempt.Ts_world_tool[other][:, None, :3, 3] - origin[:, None]) @ axes, 0.1)
        return torch.from_numpy(np.concatenate([*vector, apart], axis=-1, dtype=np.float32))[:, None]

    controls: dict[Control, Callable[[], torch.Tensor]] = {
        "motion": motion,
        "contact": lambda: torch.from_numpy(contact),
        "action_maps": action_maps,
        "poses": poses,
    }
    return Encoded(_joined(reference, present), controls, crops, frames, Ts_part_pivot)


def _level_frames(Ts_world_tool: np.ndarray) -> np.ndarray:
    closing, across = Ts_world_tool[:, :3, 1], Ts_world_tool[:, :3, 0]
    y = np.where(np.abs(closing[:, 2:]) < 0.95, closing, across) * (1, 1, 0)
    y /= np.linalg.norm(y, axis=1, keepdims=True)
    up = np.broadcast_to([0.0, 0.0, 1.0], y.shape)
    return np.stack([np.cross(y, up), y, up], axis=1)


def _squashed(values: np.ndarray, scale: float | np.ndarray) -> np.ndarray:
    """Linear up to `scale`, logarithmic beyond."""
    return torch.asinh(torch.from_numpy((values / scale).astype(np.float32))).numpy()


def _by_token(of_hand: float, of_slots: Shaped[np.ndarray, "crop slot"]) -> Shaped[np.ndarray, "crop token 1"]:
    return np.where(_BODY == 0, of_hand, of_slots[:, _BODY - 1])[..., None]


def _joined(columns: list[np.ndarray], present: np.ndarray) -> torch.Tensor:
    joined, first = np.empty((len(present), TOKENS, sum(column.shape[-1] for column in columns)), np.float32), 0
    for column in columns:
        joined[..., first : (first := first + column.shape[-1])] = column
    return torch.from_numpy(joined * present)
