import json

import pytest


def test_every_row_is_timed_at_the_size_asked(physeval):
    status, printed = physeval("bench", "--size", "64x48", "--seconds", 0, "--json")
    assert status == 0
    report = json.loads(printed)
    assert list(report["cameras"].values()) == [[64, 48]] * 3
    assert {"step", "motion_images", "contact_images", "network"} <= {row["name"] for row in report["comparisons"]}
    assert {(row["chunk"], row["objects"], row["mask_iou"]) for row in report["comparisons"]} == {(8, 3, 1)}
    for row in report["comparisons"]:
        assert row["speedup"] == pytest.approx(row["baseline_ms"] / row["ours_ms"])


@pytest.mark.parametrize("size", ["640", "0x480", "5000x5000"])
def test_a_bad_size_is_named(physeval, size):
    assert f"--size is '{size}'" in physeval("bench", "--size", size)[1]


def test_a_missing_baseline_is_named(physeval, monkeypatch):
    monkeypatch.setattr("physeval_model.cli.extras.find_spec", lambda name: None if name == "pykdtree" else name)
    status, printed = physeval("bench")
    assert status == 1
    assert "pip install pykdtree" in printed


def test_the_matrix_takes_no_inputs_of_the_user(physeval):
    status, printed = physeval("bench", "--matrix", "--chunk", 4)
    assert status == 1
    assert "--chunk" in printed
