from types import SimpleNamespace

import pytest

from physeval_model.importing.overrides import Overrides
from physeval_model.importing.run import Import
from physeval_model.recordings.episode import read_episode
from physeval_model.recordings.footage import filmed_cameras, read_frames


@pytest.fixture
def imported(robot, tmp_path):
    """Imports one recording into a new folder, and reads all of it back."""

    def run(source, robot=robot, **overrides):
        out = tmp_path / f"out_{len(list(tmp_path.glob('out_*')))}"
        report = Import(Overrides(**overrides), workers=1).run(robot, [source], out)
        if not report.imported:
            assert [path.name for path in out.iterdir()] == ["import.json"]
            return SimpleNamespace(error=report.refused[0].error, report=report)
        entry = report.imported[-1]
        footage, episode = out / "footage" / entry.name, read_episode(out / "episodes" / f"{entry.name}.episode")
        frames = {camera: list(read_frames(footage, camera)) for camera in filmed_cameras(footage)}
        parts = dict(entry=entry, episode=episode, frames=frames, start=out / "starts" / entry.name)
        return SimpleNamespace(error=None, report=report, out=out, notes=" ".join(entry.notes), **parts)

    return run
