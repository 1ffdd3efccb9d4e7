import os
from pathlib import Path

import pytest

# First, so that its setting for torch's threads is in place when a test imports torch.
from physeval_model.robot.robot import Robot


@pytest.fixture(scope="session")
def robot():
    return Robot()


@pytest.fixture(scope="session")
def test_data():
    if not (folder := os.environ.get("PHYSEVAL_TEST_DATA")):
        pytest.skip("PHYSEVAL_TEST_DATA does not name the folder of real robots and recordings.")
    assert Path(folder).is_dir(), f"PHYSEVAL_TEST_DATA names {folder}, which is not a folder."
    return Path(folder).resolve()
