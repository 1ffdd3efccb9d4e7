import numpy as np
import pytest

from physeval_model.errors import InputError
from physeval_model.recordings.footage import FootageWriter, Frame, filmed_cameras, read_frames
from physeval_model.recordings.start import read_start, read_start_info, write_start
from physeval_model.world import Start, View

RNG = np.random.default_rng(0)
FRAMES = [
    Frame(n / 8, RNG.integers(0, 256, (9, 11, 3), np.uint8), np.float32(RNG.integers(0, 9000, (9, 11)) / 1000))
    for n in range(40)
]


@pytest.mark.parametrize(("from_s", "first"), [(0, 0), (1.0, 8), (4.01, 33), (60, 40)])
def test_footage_comes_back_exactly_from_any_time(tmp_path, from_s, first):
    with FootageWriter(tmp_path) as writer:
        for frame in FRAMES:
            writer.add("head", frame)
            writer.add("side", frame._replace(depth_m=None))
    assert filmed_cameras(tmp_path) == {"head": True, "side": False}
    for got, wanted in zip(read_frames(tmp_path, "head", from_s=from_s), FRAMES[first:], strict=True):
        assert got.stamp_s == wanted.stamp_s and np.array_equal(got.rgb, wanted.rgb)
        np.testing.assert_allclose(got.depth_m, wanted.depth_m, atol=1e-6)


def test_a_start_needs_no_version_and_refuses_a_later_one(tmp_path):
    write_start(Start({"a": 0.0}, {"head": View(*FRAMES[0][1:])}), tmp_path)
    (tmp_path / "start.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match=r"start\.json: format"):
        read_start(tmp_path)
    (tmp_path / "start.json").unlink()
    assert list(read_start(tmp_path).views) == ["head"] and read_start_info(tmp_path).episode is None
