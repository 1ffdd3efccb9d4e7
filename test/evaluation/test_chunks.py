import numpy as np
import pytest

from physeval_model.codecs.pixels.grid import Grid
from physeval_model.errors import InputError
from physeval_model.evaluation import excerpts
from physeval_model.evaluation.chunks import as_text, score_chunks
from physeval_model.imagination.checkpoint import Model
from physeval_model.imagination.config import PRESETS
from twin_episodes import twin_episodes

CONFIG = PRESETS["pixels"].injected("motion-only").model_copy(update={"grid": Grid(width=16, height=12, frames=2)})


def test_half_of_the_true_change_gains_six_decibels_and_only_with_its_own_actions(tmp_path_factory):
    model, episodes = Model.untrained(CONFIG), twin_episodes(tmp_path_factory.getbasetemp())
    codec, halves = model.codec, {}
    for some in excerpts.Examined(model, 0).excerpts(episodes):
        strides = [film.stride(moment) for film, moment in some]
        truth = codec.latent(strides, [film.clip(at, s) for (film, at), s in zip(some, strides, strict=True)])
        halves[codec.encode(strides).shallow.sum().item()] = truth / 2
    model.network.forward = lambda noise, _, tokens, time: halves.get(tokens.shallow.sum().item(), 0 * noise)

    scores, picture = score_chunks(model, episodes)
    for row in scores.rows.values():
        assert row.predicted - row.repeated == pytest.approx(10 * np.log10(4), abs=0.01)
        assert row.shuffled == pytest.approx(row.repeated, abs=0.01)
        assert row.gain_over_shuffled.low == pytest.approx(10 * np.log10(4), abs=0.01)
    assert scores.rows["colour"].round_trip > 100
    assert "32 chunks from 2 starts" in as_text(scores)
    assert picture.shape == (3 * 192, 5 * 256, 3)
    with pytest.raises(InputError, match="2 starts or more, and these have 1"):
        score_chunks(model, episodes[:1])
