import os
from pathlib import Path

import pytest

# First, so that its setting for torch's threads is in place when a test imports torch.
from physeval_model.robot.robot import Robot


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Under xdist a file's tests share their fixtures in one worker, and no two tests run ROS nodes at once."""
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            file = item.path.relative_to(Path(__file__).parent)
            item.add_marker(pytest.mark.xdist_group("ros" if file.parts[0] == "ros" else ".".join(file.parts)))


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
