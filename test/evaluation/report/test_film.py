import av
import numpy as np
import pytest

from physeval_model.controls.sheet import sheet
from physeval_model.evaluation.report.film import write_film
from physeval_model.world import Observation, View


class Grey(Observation):
    """Cameras of two shapes, and no controls."""

    def __init__(self, level):
        self.level, self.draws = level, 0

    def views(self, cameras=None, size=None):
        self.draws += 1
        sizes = {"wide": (1280, 720), "square": (101, 99)}
        shapes = {name: (size or sizes[name])[::-1] for name in cameras or sizes}
        return {n: View(np.full((*shape, 3), self.level, np.uint8), np.ones(shape)) for n, shape in shapes.items()}


def read(path):
    with av.open(str(path)) as video:
        return [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)], video.duration / av.time_base


def test_shows_views_and_controls_from_the_first_moment_to_the_last(swing, tmp_path):
    write_film(tmp_path / "new" / "episode.mp4", swing, 1 / 30)
    frames, _ = read(tmp_path / "new" / "episode.mp4")

    def error(frame, moment):
        return np.abs(frame.astype(int) - sheet(moment.views(size=(384, 288)), moment.controls(size=(128, 96)), 384))

    assert error(frames[0], swing[0]).mean() < 5
    assert error(frames[-1], swing[-1]).mean() < min(5, error(frames[-1], swing[-2]).mean())


@pytest.mark.parametrize(("count", "rate_hz"), [(1, 30), (29, 30), (30, 30), (31, 30), (9, 4), (40, 25)])
def test_runs_in_real_time_and_ends_on_the_last_observation(tmp_path, count, rate_hz):
    write_film(tmp_path / "episode.mp4", [*(Grey(50) for _ in range(count - 1)), Grey(200)], 1 / rate_hz)
    frames, duration_s = read(tmp_path / "episode.mp4")
    assert duration_s == pytest.approx(count / rate_hz, abs=0.15)
    assert frames[-1][100, 100] == pytest.approx([200] * 3, abs=4)


def test_is_in_the_form_that_every_browser_plays(tmp_path):
    write_film(tmp_path / "episode.mp4", [Grey(50)], 1 / 30)
    with av.open(str(tmp_path / "episode.mp4")) as video:
        codec = video.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    content = (tmp_path / "episode.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")


def test_draws_a_repeated_observation_once(tmp_path):
    still = Grey(50)
    write_film(tmp_path / "episode.mp4", [*[still] * 30, Grey(200)], 1 / 30)
    assert still.draws == len(still.views()) == 2
    assert len(read(tmp_path / "episode.mp4")[0]) == 11


def test_a_failure_leaves_the_earlier_video(tmp_path):
    write_film(tmp_path / "episode.mp4", [Grey(50)], 1 / 30)
    before = (tmp_path / "episode.mp4").read_bytes()
    with pytest.raises(TypeError):
        write_film(tmp_path / "episode.mp4", [Grey(10), Grey(None), Grey(200)], 1 / 10)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
