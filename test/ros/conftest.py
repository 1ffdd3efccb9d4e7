import pytest
import yaml

from physeval_ros.process import private_domain
from physeval_ros.ros_node import ros_node


@pytest.fixture(scope="session", autouse=True)
def room_for_images():
    """Fast DDS reads its settings once in a process, so a node must come before the first client, as in real use."""
    with private_domain(), ros_node():
        pass


@pytest.fixture(scope="module", autouse=True)
def domain():
    with private_domain() as number, pytest.MonkeyPatch.context() as patch:
        # A node has to keep up with its cameras.
        patch.delenv("OMP_NUM_THREADS", raising=False)
        yield number


@pytest.fixture(scope="session")
def small_profile(robot, tmp_path_factory):
    """The bundled robot with cameras of 80×60, which software OpenGL draws quickly."""
    folder = tmp_path_factory.mktemp("profile")
    profile = yaml.safe_load(robot.profile_path.read_text())
    profile["urdf"] = str(robot.profile_path.parent / profile["urdf"])
    for name, mounted in robot.cameras.items():
        fx, fy, cx, cy = mounted.camera.resized((80, 60)).intrinsics
        info = {"width": 80, "height": 60, "k": [fx, 0, cx, 0, fy, cy, 0, 0, 1]}
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(info))
        profile["cameras"][name]["camera_info"] = f"{name}.yaml"
    (folder / "profile.yaml").write_text(yaml.safe_dump(profile, sort_keys=False))
    return folder / "profile.yaml"
