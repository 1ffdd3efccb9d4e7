import hashlib
import json

from safetensors.numpy import load_file

from physeval_model.imagination.checkpoint import Model, save_model
from physeval_model.imagination.config import PRESETS


def test_a_checkpoint_is_described_as_its_file_has_it(physeval, tmp_path):
    model = Model.untrained(PRESETS["pixels"])
    model.card = model.card.model_copy(update={"steps": (3, 5), "episodes": 7})
    save_model(model, tmp_path)
    saved, preset = (json.loads(physeval("info", name, "--json")[1]) for name in (tmp_path, "pixels"))

    weights = load_file(tmp_path / "model.safetensors")
    for part in "trunk", "context":
        assert saved["parameters"][part] == sum(w.size for name, w in weights.items() if name.startswith(f"{part}."))
    assert saved["sha256"] == hashlib.sha256((tmp_path / "model.safetensors").read_bytes()).hexdigest()
    assert saved["training"] == {"episodes": 7, "stage1_steps": 3, "stage2_steps": 5}
    assert (saved["codec"], saved["stride"], saved["trained"]) == ("pixels", PRESETS["pixels"].stride, True)
    assert (preset["parameters"], preset["trained"], preset["sha256"]) == (saved["parameters"], False, None)


def test_the_shipped_model_is_trained(physeval):
    assert "trained: true\ncodec: motion" in physeval("info", "mini")[1]


def test_an_unknown_name_is_answered_with_the_presets(physeval):
    status, printed = physeval("info", "maxi")
    assert status == 1
    assert "'maxi'" in printed
    assert ", ".join(PRESETS) in printed


def test_the_paper_s_size_is_counted_without_being_built(physeval):
    described = json.loads(physeval("info", "wan-5b", "--json")[1])
    assert described["parameters"]["trunk"] == 4_999_787_712
    assert round(described["parameters"]["context"], -7) == 2_600_000_000
    assert round(described["parameters"]["vae"], -6) == 705_000_000
    assert (described["network"]["context_layers"], described["trained"]) == (15, False)
