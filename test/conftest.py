import gc
import os
import random
from pathlib import Path

import numpy as np
import pytest

# Its setting for torch's threads must be in place when a test imports torch.
import physeval_model  # noqa: F401

GROUPS = (
    ("test_colcon",),
    ("ros/",),
    ("evaluation/study/", "evaluation/test_closed_loop", "ablation/", "test_wheel"),
    ("training/", "codecs/test_pixels", "codecs/test_wan", "evaluation/test_chunks", "evaluation/test_leak"),
    ("evaluation/test_validation",),
    ("cli/test_tutorial",),
    ("twin/test_physics", "evaluation/test_judge"),
    ("policies/",),
    ("imagination/",),
    ("calibration/",),
)
"""Each runs in one worker, so that it shares costly fixtures, and no two tests run ROS nodes at once.

They come before all other files, so that the workers end on short ones, and at the same time.
"""


def pytest_configure(config):
    """Each worker has one core. It must inherit that, since a plugin loads NumPy before this file."""
    if config.getoption("numprocesses", None):
        os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"))
        os.environ["LP_NUM_THREADS"] = "0"


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Imports make millions of objects and no garbage. Every full collection would walk them all."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    def group(item):
        file = item.path.relative_to(Path(__file__).parent).as_posix()
        named = [(rank, starts[0]) for rank, starts in enumerate(GROUPS) if file.startswith(starts)]
        return named[0] if named else (len(GROUPS), file)

    if config.pluginmanager.hasplugin("xdist"):
        items.sort(key=group)
        for item in items:
            item.add_marker(pytest.mark.xdist_group(group(item)[1].strip("/").replace("/", ".")))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """No test's random numbers depend on which tests its worker ran before."""
    import torch

    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)


@pytest.fixture(scope="session", autouse=True)
def _own_user_folders(tmp_path_factory):
    """No test reads or writes the user's checks and tracks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PHYSEVAL_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def robot():
    from physeval_model.robot.robot import Robot

    return Robot()


@pytest.fixture(scope="session")
def test_data():
    if not (folder := os.environ.get("PHYSEVAL_TEST_DATA")):
        pytest.skip("PHYSEVAL_TEST_DATA does not name the folder of real robots and recordings.")
    assert Path(folder).is_dir(), f"PHYSEVAL_TEST_DATA names {folder}, which is not a folder."
    return Path(folder).resolve()
