"""Putting a model on a device, and the fast way to run a large one there."""

import warnings
from collections.abc import Callable
from functools import partial

import torch

from physeval_model.codecs.codec import Latent
from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import Model
from physeval_model.imagination.sampler import denoise, schedule
from physeval_model.network.blocks import run_block
from physeval_model.tokens import Tokens

MOST_SAMPLING_STEPS = 1000

Sampler = Callable[[Tokens, Latent], Latent]


class Server:
    """A large model, which is one held in bfloat16, goes to the GPU unless told otherwise, and is compiled there."""

    def __init__(self, model: Model, device: str | None = None, steps: int | None = None) -> None:
        network, self.steps = model.network, model.card.config.sampling_steps if steps is None else steps
        if not 0 < self.steps <= MOST_SAMPLING_STEPS:
            raise InputError(f"The sampling steps are {steps}; they must be from 1 to {MOST_SAMPLING_STEPS}.")
        if self.steps > 1 and not network.denoises:
            raise InputError(f"The sampling steps are {steps}, but this model was trained to predict in 1.")
        self.large = network.config.large
        self.device = chosen_device(device, self.large)
        if self.large and self.device.type == "cpu":
            warnings.warn("This model is made for a GPU. On the CPU, a prediction may take minutes.", stacklevel=2)
        self._fast = self.large and self.device.type == "cuda"
        self.cold = self._fast
        """Whether the next prediction will wait for the compiler."""
        model.codec.to(self.device, self._fast)
        network.to(self.device)
        if self.device.type == "cpu" and not self.large:
            network.lay_out_for_few_tokens()
        # All blocks share one compiled function, which takes far less time to make than the whole network's.
        network.run_serving_block = torch.compile(run_block, dynamic=False) if self._fast else run_block
        self._denoise: Sampler = partial(denoise, network, steps=schedule(network, self.steps))
        self._graphs: dict[tuple[torch.Size, ...], Sampler] = {}

    def sample(self, tokens: Tokens, noise: Latent) -> Latent:
        """The result is on the CPU."""
        tokens, noise, shapes = tokens.to(self.device), noise.to(self.device), tuple(part.shape for part in tokens)
        if self._fast and shapes not in self._graphs:
            self._graphs[shapes] = _recorded(self._denoise, tokens, noise)
        self.cold = False
        if self._fast:
            return self._graphs[shapes](tokens, noise).cpu()
        with torch.inference_mode():
            latent = self._denoise(tokens, noise)
        # A copy is an ordinary tensor, which may be changed in place or trained on.
        return latent.to("cpu", copy=True)


def chosen_device(name: str | None, large: bool) -> torch.device:
    device = torch.device(name or ("cuda" if large and torch.cuda.is_available() else "cpu"))
    if device.type == "cuda" and not torch.cuda.is_available():
        raise InputError(f"Device '{name}' was asked for, but torch finds no GPU.")
    return device


def _recorded(run: Sampler, tokens: Tokens, noise: Latent) -> Sampler:
    """A CUDA graph: thousands of kernels are launched as one. Each call overwrites the last one's result."""
    kept = Tokens._make(tensor.clone() for tensor in tokens), noise.clone()
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(noise.device)
    stream.wait_stream(torch.cuda.current_stream(noise.device))
    with torch.cuda.stream(stream):
        # Compiling and tuning cannot be recorded.
        run(*kept)
        with torch.cuda.graph(graph, stream=stream):
            result = run(*kept)

    def replay(tokens: Tokens, noise: Latent) -> Latent:
        for place, tensor in zip((*kept[0], kept[1]), (*tokens, noise), strict=True):
            place.copy_(tensor)
        graph.replay()
        return result

    return replay
