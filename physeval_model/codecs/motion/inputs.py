"""What a model is given of a crop: the controls of its injection, less any of our own inputs that it goes without."""

from collections.abc import Collection
from typing import Literal, TypeAlias

import torch

from physeval_model.codecs.injection import ROUTES, Control, Route
from physeval_model.codecs.motion import contact as at
from physeval_model.codecs.motion.encoding import CONTROL_CHANNELS, POSITIONS, REFERENCE_CHANNELS, Encoded
from physeval_model.codecs.motion.latent import LATENT_CHANNELS
from physeval_model.codecs.motion.patches import PATCHES
from physeval_model.codecs.motion.touch import READING
from physeval_model.tokens import Tokens

Extra: TypeAlias = Literal["carried", "support", "press"]

_PARTS, _ALL = slice(PATCHES, None), slice(None)
EXTRAS: dict[Extra, list[tuple[Control, slice, slice]]] = {
    # A motion image has pixels on the robot alone. This tells each part, too, where the hand would take it.
    "carried": [
        ("motion", _PARTS, _ALL),
        ("contact", _PARTS, slice(at.SUPPORT, at.SUPPORT + 2 * READING)),
        ("contact", _PARTS, slice(at.OTHER_GRIP, at.LEVER)),
    ],
    # The paper's contact images hold distances to the robot alone.
    "support": [
        ("contact", _PARTS, slice(at.SUPPORT + 2 * READING, at.SUPPORT + 4 * READING)),
        ("contact", _PARTS, slice(at.SUPPORT + 5 * READING, at.PRESS)),
        ("contact", _PARTS, slice(at.PRESS + 6, at.OTHER_GRIP)),
        ("contact", _PARTS, slice(at.LEVER, None)),
    ],
    "press": [("contact", _ALL, slice(at.PRESS, at.COAST))],
}
"""The control, tokens and channels of each input beyond the paper's."""


class Inputs:
    def __init__(self, route: Route, without: Collection[Extra] = ()) -> None:
        self._route, self.channels = route, route.channels(LATENT_CHANNELS, REFERENCE_CHANNELS, CONTROL_CHANNELS)
        self._masks: dict[Control, torch.Tensor] = {}
        for control, tokens, channels in (blank for extra in without for blank in EXTRAS[extra]):
            if control in route.controls:
                whole = torch.ones(at.TOKENS, CONTROL_CHANNELS[control], device="cpu")
                self._masks.setdefault(control, whole)[tokens, channels] = 0

    def tokens(self, encoded: Encoded) -> Tokens:
        controls = {control: encoded.controls[control]() for control in self._route.controls}
        for control, mask in self._masks.items():
            controls[control] = controls[control] * mask
        known = torch.empty(len(encoded.frames), 0, LATENT_CHANNELS)
        return self._route.tokens(encoded.reference, controls, known, POSITIONS)


EVERY_INPUT = Inputs(ROUTES["hybrid"])
