import json

import pytest

from physeval_model.bench_workflows import tables


def test_each_row_has_its_two_sizes_and_their_ratio(physeval, monkeypatch):
    for name, small in {"TASKS": 1, "POLICIES": 2, "STARTS": 2, "REPEATS": 1}.items():
        monkeypatch.setattr(tables, name, small)
    status, printed = physeval("bench-workflows", "--only", "compare", "--only", "report", "--json")
    rows = json.loads(printed)["rows"]
    assert status == 0 and [row["name"] for row in rows] == ["compare", "compare_policies", "report", "report_policies"]
    for row in rows:
        (usual, usual_s), (large, large_s) = row["cpu_s"].items()
        assert int(large) == 10 * int(usual) and row["figure"] == pytest.approx(large_s / usual_s)


@pytest.mark.parametrize(
    ("options", "words"), [(("train", "--preset", "wan-5b"), "mini"), (("evaluate", "--study", "none"), "quick")]
)
def test_what_cannot_be_timed_is_refused_with_the_choices(physeval, options, words):
    status, printed = physeval("bench-workflows", "--only", *options)
    assert status == 1 and words in printed
