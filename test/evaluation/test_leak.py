import numpy as np
import pytest
import torch

from physeval_model.codecs.pixels.codec import CHANGE_UNIT
from physeval_model.codecs.pixels.grid import Grid
from physeval_model.errors import InputError
from physeval_model.evaluation import leak
from physeval_model.evaluation.excerpts import TILE_WIDTH
from physeval_model.imagination.checkpoint import Model
from physeval_model.imagination.config import PRESETS
from twin_episodes import twin_episodes

GRID = Grid(width=32, height=24, patch=4, frames=1, heatmaps=True)


def leaking(opacity):
    """A model that repeats the reference, with the heatmaps laid over it, and with a tint that is no leak."""
    model = Model.untrained(PRESETS["pixels"].model_copy(update={"grid": GRID}))

    def forward(latent, level, tokens, time):
        heatmaps = tokens.deep.unflatten(-1, (-1, 2, 3)).sum(dim=-2) / 2
        return torch.nn.functional.pad(opacity * heatmaps + torch.tensor([0.02, 0, -0.03]), (0, 1)).flatten(2)

    model.network.forward = lambda *arguments: forward(*arguments) / CHANGE_UNIT
    return model


@pytest.mark.parametrize("opacity", [0, 0.08])
def test_a_leak_of_known_size_is_recovered(opacity, tmp_path_factory):
    found = leak.measure_leak(leaking(opacity), twin_episodes(tmp_path_factory.getbasetemp()))
    for slope in found.observed, found.caused:
        assert slope.value == pytest.approx(opacity, abs=0.004)
        assert slope.low <= slope.value <= slope.high < slope.low + 0.01
    assert (found.starts, found.strides) == (2, 32)
    effect = found.picture[:, -TILE_WIDTH + 4 : -4][[*range(40, 188), *range(232, 380), *range(424, 572)]]
    assert (np.ptp(effect) > 20) == (opacity > 0)


def test_a_model_without_pixels_has_no_leak_to_measure():
    with pytest.raises(InputError, match="motion codec predicts no pixels"):
        leak.measure_leak(Model.untrained(PRESETS["tiny"]), [])
