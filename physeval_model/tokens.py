"""What a codec hands to the network."""

from typing import NamedTuple

from jaxtyping import Float, Int
from torch import Tensor


class Channels(NamedTuple):
    """The width of each of a token's vectors."""

    latent: int
    reference: int
    motion: int
    contact: int


class Tokens(NamedTuple):
    """The conditions of one prediction. The network adds a latent to each token, and denoises it."""

    reference: Float[Tensor, "batch token reference"]
    """What is known of the present. It joins the noisy latent at the input."""
    motion: Float[Tensor, "batch token motion"]
    contact: Float[Tensor, "batch token contact"]
    positions: Int[Tensor, "token 3"]
    """Frame, row and column, for the rotary embedding."""
