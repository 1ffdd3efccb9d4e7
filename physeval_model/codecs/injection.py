"""The five ways in for the action: which controls a codec draws, and by which path each enters the network."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

import torch
from torch import Tensor

from physeval_model.tokens import Channels, Tokens

Injection: TypeAlias = Literal["hybrid", "cross-attention", "action-maps", "motion-only", "naive"]
Control: TypeAlias = Literal["motion", "contact", "action_maps", "poses"]


class Route(NamedTuple):
    shallow: tuple[Control, ...] = ()
    deep: tuple[Control, ...] = ()
    attended: tuple[Control, ...] = ()

    @property
    def controls(self) -> tuple[Control, ...]:
        return self.shallow + self.deep + self.attended

    def channels(self, latent: int, reference: int, widths: Mapping[Control, int]) -> Channels:
        return Channels(latent, reference, *(sum(widths[control] for control in path) for path in self))

    def tokens(
        self,
        reference: Tensor,
        controls: Mapping[Control, Tensor],
        known: Tensor,
        positions: Tensor,
        text: Tensor | None = None,
    ) -> Tokens:
        """`controls` needs only those that this route takes."""
        batch = len(reference)
        nothing = reference[..., :0], reference[..., :0], reference.new_empty(batch, 1, 1, 0)
        shallow, deep, poses = (
            torch.cat([controls[control] for control in path], dim=-1) if path else empty
            for path, empty in zip(self, nothing, strict=True)
        )
        text = reference.new_empty(batch, 1, 0) if text is None else text
        return Tokens(reference, shallow, deep, poses, text, known, positions)


ROUTES: dict[Injection, Route] = {
    "hybrid": Route(shallow=("motion",), deep=("contact",)),
    "cross-attention": Route(attended=("poses",)),
    "action-maps": Route(deep=("action_maps",)),
    "motion-only": Route(shallow=("motion",)),
    "naive": Route(shallow=("motion", "contact")),
}
