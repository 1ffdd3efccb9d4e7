"""A study with a checkpoint that is cut short, or whose prediction is not finite."""

import re

import pytest

from broken_models import DIVE, overflowing, truncated
from physeval_model.errors import InputError


def one_dive(lab, model):
    (lab.folder / "dive.py").write_text(
        f"def dive():\n    return lambda _: { {k: [v] * 8 for k, v in DIVE.items()} }\n"
    )
    lab.write(model=str(model), policies={"dive": "dive.py:dive"}, tasks={"place": {"starts": "place"}}, repeats=1)


def test_a_truncated_checkpoint_is_named_before_any_episode(lab):
    one_dive(lab, truncated(lab.folder / "model"))
    with pytest.raises(InputError, match=r"model/model\.safetensors is not a whole checkpoint"):
        lab.run()
    assert not lab.files()


def test_a_prediction_that_is_not_finite_is_an_error_with_its_step_and_no_verdict(lab):
    one_dive(lab, overflowing(lab.folder / "model"))
    (standing,) = lab.run().overall.standings
    assert (standing.errors, standing.episodes, standing.rate) == (1, 0, None)
    assert re.search(r"not finite at step \d+", (lab.out / "report.html").read_text())
