"""A network made ready for one stage of training, and the step that it takes."""

import contextlib
import shutil
from collections.abc import Mapping
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

from physeval_model.codecs.codec import Latent
from physeval_model.imagination.checkpoint import Model
from physeval_model.imagination.sampler import noised, wanted
from physeval_model.network.blocks import run_block
from physeval_model.tokens import Tokens
from physeval_model.training.lora import add_adapters, is_adapter, plain_name
from physeval_model.training.muon import Muon
from physeval_model.training.noise import levels_of, noise_levels, passes
from physeval_model.training.recipe import Recipe
from physeval_model.training.sharding import gathered, sharded, split_like
from physeval_model.training.team import mixed_precision, team

WEIGHTS = "network/"
FEW_TOKENS = 64
"""Up to here, plain attention trains twice as fast on a CPU as the fused kind."""
BETAS = 0.9, 0.98


class Learner:
    """Stage 1 (0 here) trains all but the context branch; stage 2 trains the branch alone."""

    def __init__(self, model: Model, recipe: Recipe, stage: int, saved: Mapping[str, Tensor] | None = None) -> None:
        """It takes over the model's network. `saved` is an earlier learner's `state()`, to go on from."""
        self.model, self.recipe, self.stage, self.device = model, recipe, stage, team().device
        network = model.network
        network.use_context = stage == 1
        self._place(saved or {})
        if recipe.checkpointing:
            network.run_training_block = partial(checkpoint, run_block, use_reentrant=False, preserve_rng_state=False)
        elif recipe.compiling and team().num_processes == 1 and shutil.which("c++"):
            # After a few shapes torch stops compiling, so earlier runs in this process would change this one.
            torch.compiler.reset()
            network.run_training_block = torch.compile(run_block, dynamic=False)
        self.root: nn.Module = sharded(network) if team().num_processes > 1 else network.to(self.device)

        trained = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
        matrices = {name: weight for name, weight in trained.items() if ".blocks." in name and weight.ndim == 2}
        others = [weight for name, weight in trained.items() if name not in matrices]
        adam = partial(torch.optim.AdamW, betas=BETAS, fused=True)
        kind = Muon if recipe.optimiser == "muon" else adam
        self._trained = list(trained.values())
        self._optimisers: list[torch.optim.Optimizer] = [
            kind(matrices.values(), lr=recipe.learning_rate, weight_decay=recipe.weight_decay),
            adam(others, lr=recipe.learning_rate, weight_decay=0.01),
        ]
        for name, tensor in (saved or {}).items():
            if not name.startswith(WEIGHTS):
                self._restore(name, tensor)

    def step(self, tokens: Tokens, truth: Latent, learning_rate: float, generator: torch.Generator) -> Tensor:
        """Returns the loss and the gradient's norm. Every process is given the whole batch, and takes its share."""
        model, tokens, truth = self.model, tokens.to(self.device), truth.to(self.device)
        levels = noise_levels(model.card.config, self.recipe, len(truth), generator)
        noise = torch.randn(truth.shape, generator=generator, device=self.device)
        plain = not truth.is_cuda and truth.shape[1] <= FEW_TOKENS
        share, total = len(truth) // team().num_processes, truth.new_zeros(())
        for rows in passes(share * team().process_index, share * (team().process_index + 1), self.recipe.micro_batch):
            level = levels_of(levels, rows)
            with sdpa_kernel(SDPBackend.MATH) if plain else contextlib.nullcontext():
                with mixed_precision(self.recipe.bf16):
                    prediction = self.root(noised(truth[rows], noise[rows], level), level, tokens.rows(rows))
                loss = model.codec.loss(prediction, wanted(model.network, truth[rows], noise[rows])).sum() / share
                loss.backward()
            total += loss.detach()
        norm = gathered(nn.utils.clip_grad_norm_(self._trained, 1.0))
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = learning_rate
            optimiser.step()
            optimiser.zero_grad()
        return torch.stack([team().reduce(total, "mean"), norm])

    def state(self) -> dict[str, Tensor]:
        """Not copies. In several processes, some are sharded."""
        tensors = {WEIGHTS + plain_name(name): weight for name, weight in self.model.network.state_dict().items()}
        for index, optimiser in enumerate(self._optimisers):
            for weight, state in sorted(optimiser.state_dict()["state"].items()):
                tensors |= {f"optimiser{index}/{weight}/{key}": state[key] for key in sorted(state)}
        return tensors

    def _place(self, saved: Mapping[str, Tensor]) -> None:
        """Chooses what is trained, which is held in float32."""
        network, rank = self.model.network, self.recipe.lora_rank
        dtypes = network.dtypes()
        if rank:
            torch.manual_seed(self.recipe.seed)
            add_adapters((network.context if network.context and self.stage else network.trunk).blocks, rank)
        for name, weight in network.named_parameters():
            adapted = rank and (".blocks." in name or ".condition_embedder." in name) and not is_adapter(name)
            trained = name.startswith("context.") == network.use_context and not adapted
            dtype = torch.float32 if trained else dtypes[plain_name(name)]
            value = saved.get(WEIGHTS + plain_name(name), weight.data)
            if team().num_processes == 1:
                # A copy, since a CPU's sums depend on alignment, and a tensor mapped from a file may have any.
                weight.data = value.to(self.device, dtype, copy=True)
            else:
                weight.data = value.to(dtype) if team().is_main_process else torch.empty(value.shape, dtype=dtype)
            weight.requires_grad_(trained)

    def _restore(self, name: str, tensor: Tensor) -> None:
        index, position, key = name.removeprefix("optimiser").split("/")
        optimiser = self._optimisers[int(index)]
        weight = [weight for group in optimiser.param_groups for weight in group["params"]][int(position)]
        optimiser.state[weight][key] = split_like(tensor.to(self.device, copy=True), weight)
