"""What a codec hands to the network."""

from typing import Any, NamedTuple

from jaxtyping import Float, Int
from torch import Tensor


class Channels(NamedTuple):
    """The width of each of a token's vectors. The network has no path for one of width 0."""

    latent: int
    reference: int
    shallow: int
    deep: int
    poses: int = 0


class Tokens(NamedTuple):
    """The conditions of one prediction. The network adds a latent to each token, and denoises it.

    What a model does not use has a last axis, or for `known` a token axis, of length 0.
    """

    reference: Float[Tensor, "batch token reference"]
    """What is known of the present. It joins the noisy latent at the input."""
    shallow: Float[Tensor, "batch token shallow"]
    """Added at the input."""
    deep: Float[Tensor, "batch token deep"]
    """Read by the context branch."""
    poses: Float[Tensor, "batch frame key poses"]
    """The tokens come in `frame` runs of equal length, and each run cross-attends to its own keys."""
    text: Float[Tensor, "batch word text"]
    known: Float[Tensor, "batch known latent"]
    """The clean latents of the first tokens. Only the others are predicted."""
    positions: Int[Tensor, "token 3"]
    """Frame, row and column, for the rotary embedding."""

    @property
    def latent_shape(self) -> tuple[int, int, int]:
        batch, known, channels = self.known.shape
        return batch, len(self.positions) - known, channels

    def rows(self, index: Any) -> "Tokens":
        return Tokens._make([*(tensor[index] for tensor in self[:-1]), self.positions])

    def to(self, device: Any) -> "Tokens":
        return Tokens._make(tensor.to(device) for tensor in self)
