import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from physeval_model.codecs.injection import ROUTES
from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import MODEL_FILE, Model, load_model, model_path, save_model
from physeval_model.imagination.config import PRESETS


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
