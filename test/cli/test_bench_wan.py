import json

import pytest
import torch


def test_the_tiny_preset_gives_every_figure(physeval):
    status, printed = physeval("bench-wan", "--preset", "wan-tiny", "--repeats", "1", "--sampling-steps", "2", "--json")
    assert status == 0
    report = json.loads(printed)
    assert "Speed only" in report["note"] and (report["views"], report["frames"], report["sampling_steps"]) == (3, 8, 2)
    assert all(0 < part["ours"] < part["stock"] for part in report["tflop"].values())
    *parts, total = (chunk := report["chunk"])["ms"].values()
    assert list(chunk["ms"]) == ["controls", "encoding", "sampling", "decoding", "rest", "total"]
    assert min(part["ours"] for part in parts) > 0
    assert total == pytest.approx({side: sum(part[side] for part in parts) for side in total})
    assert chunk["frames_per_s"] == pytest.approx(8000 / total["ours"])
    assert [step["stage"] for step in report["training"]] == [1, 2]


def test_what_cannot_be_timed_is_refused(physeval, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for arguments, message in [(("--preset", "mini"), "not one of wan-5b"), ((), "needs a GPU")]:
        status, printed = physeval("bench-wan", *arguments)
        assert status == 1 and message in printed
