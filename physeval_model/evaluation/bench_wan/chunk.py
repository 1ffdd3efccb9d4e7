"""A chunk's time and its operations, part by part."""

from typing import cast

import numpy as np
import torch
from torch._subclasses import FakeTensorMode
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from physeval_model.codecs.wan.codec import WanCodec
from physeval_model.evaluation.bench_wan.report import Part, Speed
from physeval_model.evaluation.bench_wan.stock import stock_parts
from physeval_model.evaluation.bench_wan.stopwatch import Stopwatch, timed
from physeval_model.evaluation.bench_wan.work import Work, random_model
from physeval_model.imagination.config import ModelConfig
from physeval_model.imagination.sampler import denoise, schedule
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.world import Start

WARM_UPS = 2


@torch.no_grad()
def time_chunks(world: ImaginedWorld, start: Start, work: Work, repeats: int) -> Speed:
    """The sides take turns. Stock diffusers has no controls and no robot, so for those it is charged our time."""
    codec, stock = cast(WanCodec, world.model.codec), stock_parts(world.model, work, world.server.steps)
    (first,), reset_s = timed(lambda: world.reset([start], [0]))
    watches = {
        "controls": Stopwatch(codec, "encode"),
        "encoding": Stopwatch(codec.vae, "encode"),
        "sampling": Stopwatch(world.server, "sample"),
        "decoding": Stopwatch(codec.vae, "decode"),
    }
    targets, rounds = np.tile(first.joints, (world.stride, 1)), []
    for _ in range(WARM_UPS + repeats):
        total_s = timed(lambda: world.step([targets]))[1]
        ours = {name: watch.take() for name, watch in watches.items()}
        ours["controls"] -= ours["encoding"]
        ours["rest"] = total_s - sum(ours.values())
        theirs = ours | {name: timed(run)[1] for name, run in stock.items()}
        rounds.append([[*side.values(), sum(side.values())] for side in (ours, theirs)])
    medians_ms = 1000 * np.median(rounds[WARM_UPS:], axis=0)
    parts = {name: Part(ours=a, stock=b) for name, a, b in zip([*ours, "total"], *medians_ms, strict=True)}
    return Speed(
        frames_per_s=1000 * world.stride / parts["total"].ours,
        speedup=parts["total"].stock / parts["total"].ours,
        first_reset_s=reset_s,
        ms=parts,
    )


@torch.no_grad()
def count_operations(config: ModelConfig, shapes: Work, steps: int) -> dict[str, Part]:
    """In TFLOP, on tensors that hold nothing. Plain attention, since the counter does not know the CPU's fused kind."""
    with FakeTensorMode(), sdpa_kernel(SDPBackend.MATH):
        model, work = random_model(config, torch.device("cpu")), shapes.on(torch.device("cpu"))
        vae, stock, parts = cast(WanCodec, model.codec).vae, stock_parts(model, work, 1), {}
        ours = {
            "encoding": lambda: list(map(vae.encode, work.videos)),
            "sampling": lambda: denoise(
                model.network, work.tokens, torch.zeros(work.tokens.latent_shape), schedule(model.network, 1)
            ),
            "decoding": lambda: vae.decode(work.latents),
        }
        for name in ours:
            counts = []
            for run in ours[name], stock[name]:
                with FlopCounterMode(display=False) as counter:
                    run()
                counts.append(counter.get_total_flops() * (steps if name == "sampling" else 1) / 1e12)
            parts[name] = Part(ours=counts[0], stock=counts[1])
    total = Part(ours=sum(part.ours for part in parts.values()), stock=sum(part.stock for part in parts.values()))
    return parts | {"total": total}
