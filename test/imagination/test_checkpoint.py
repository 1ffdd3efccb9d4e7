import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from physeval_model.codecs.injection import ROUTES
from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import MODEL_FILE, Model, load_model, model_path, read_model, save_model
from physeval_model.imagination.config import PRESETS
from small_runs import LARGE


def test_the_shipped_model_is_trained_and_small():
    card = load_model("mini").card
    assert card.config == PRESETS["mini"]
    assert min(card.steps) > 0
    assert model_path("mini").stat().st_size < 10_000_000


def test_a_saved_model_comes_back(tmp_path):
    model = load_model("mini")
    save_model(model, tmp_path)
    again = load_model(tmp_path)
    assert again.card == model.card
    assert all(map(torch.equal, again.network.parameters(), model.network.parameters()))


def test_a_checkpoint_of_format_1_predicts_as_it_did():
    folder = Path(__file__).parents[1] / "released" / "checkpoint_1"
    model = load_model(folder)
    reference, motion, contact = (torch.arange(24.0 * count).sin().reshape(1, 24, count) for count in (43, 28, 147))
    contact = torch.nn.functional.pad(contact, (0, model.codec.channels.deep - 147), value=1.0)
    tokens = ROUTES["hybrid"].tokens(
        reference, {"motion": motion, "contact": contact}, reference[:, :0], torch.zeros(24, 3, dtype=int)
    )
    prediction = model.network(torch.zeros(1, 24, 30), torch.ones(1, 1), tokens)[0, 0]
    assert prediction.tolist() == pytest.approx(json.loads((folder / "prediction.json").read_text()), abs=1e-4)


def test_what_is_no_trained_checkpoint_is_refused_by_name(tmp_path):
    path = tmp_path / MODEL_FILE
    with pytest.raises(InputError, match="neither a folder with"):
        load_model(tmp_path)
    with pytest.raises(InputError, match="physeval train --preset tiny"):
        load_model("tiny")
    path.write_bytes(model_path("mini").read_bytes()[:100_000])
    with pytest.raises(InputError, match=f"{path} is not a whole checkpoint"):
        load_model(tmp_path)
    save_file({"weight": torch.zeros(3)}, path)
    with pytest.raises(InputError, match="not a checkpoint that this version"):
        load_model(tmp_path)
    model = Model.untrained(PRESETS["tiny"])
    model.card = model.card.model_copy(update={"steps": (1, 0)})
    torch.nn.init.constant_(model.network.motion_embedding.bias, torch.inf)
    save_model(model, tmp_path)
    with pytest.raises(InputError, match=r"not finite, in motion_embedding\.bias"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    ("injection", "steps", "refusal"),
    [
        ("hybrid", (0, 0), "no training step"),
        ("cross-attention", (0, 0), "no training step"),
        ("action-maps", (5, 0), "no step of stage 2"),
        ("action-maps", (5, 1), None),
        ("hybrid", (5, 0), None),
    ],
)
def test_a_model_that_has_not_learned_the_action_is_no_evaluator(tmp_path, injection, steps, refusal):
    model = Model.untrained(PRESETS["tiny"].injected(injection))
    model.card = model.card.model_copy(update={"steps": steps})
    save_model(model, tmp_path)
    assert read_model(tmp_path).card == model.card
    if refusal:
        with pytest.raises(InputError, match=f"{refusal}.*physeval train --init {tmp_path}"):
            load_model(tmp_path)
    else:
        assert load_model(tmp_path).card.trained


def test_a_large_model_is_stored_in_bfloat16_but_for_its_small_weights(tmp_path):
    model = Model.untrained(LARGE)
    # Beyond half precision at both ends.
    model.network.trunk.blocks[0].attn1.to_q.weight.data[0, :2] = torch.tensor([2.0**20, 2.0**-30])
    save_model(model, tmp_path)
    stored, loaded = load_file(tmp_path / MODEL_FILE), read_model(tmp_path).network.state_dict()
    for weights in stored, loaded:
        assert weights["trunk.blocks.0.attn1.to_q.weight"][0, :2].tolist() == [2.0**20, 2.0**-30]
        assert weights["trunk.blocks.0.attn1.to_q.weight"].dtype == torch.bfloat16
        assert torch.equal(weights["trunk.scale_shift_table"], model.network.trunk.scale_shift_table)
