import os
from pathlib import Path

import pytest

if "PYTEST_XDIST_WORKER" in os.environ:
    # Each worker has one core. More threads would only wait, and more processes would only load torch again.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

# First, so that its setting for torch's threads is in place when a test imports torch.
from physeval_model.robot.robot import Robot

TOGETHER = ("ros", "evaluation/study", "training")
"""No two tests run ROS nodes at once, and the others share costly fixtures."""
FIRST = (*TOGETHER, "ablation", "cli/test_tutorial", "evaluation/test_closed_loop")
"""The slowest, so that the workers end at the same time."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Under xdist a file's tests share their fixtures in one worker."""

    def file(item):
        return item.path.relative_to(Path(__file__).parent).as_posix()

    if config.pluginmanager.hasplugin("xdist"):
        items.sort(key=lambda item: [not file(item).startswith(start) for start in FIRST])
        for item in items:
            group = next(filter(file(item).startswith, TOGETHER), file(item))
            item.add_marker(pytest.mark.xdist_group(group.replace("/", ".")))


@pytest.fixture(scope="session", autouse=True)
def _own_user_folders(tmp_path_factory):
    """No test reads or writes the user's checks and tracks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PHYSEVAL_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def robot():
    return Robot()


@pytest.fixture(scope="session")
def test_data():
    if not (folder := os.environ.get("PHYSEVAL_TEST_DATA")):
        pytest.skip("PHYSEVAL_TEST_DATA does not name the folder of real robots and recordings.")
    assert Path(folder).is_dir(), f"PHYSEVAL_TEST_DATA names {folder}, which is not a folder."
    return Path(folder).resolve()
