import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from physeval_model.cli.main import build_app
from physeval_model.errors import InputError
from physeval_model.geometry.camera import Camera
from physeval_model.geometry.poses import difference
from physeval_model.recordings.bags import open_bag
from physeval_model.recordings.episode import read_episode
from physeval_model.recordings.start import read_start
from physeval_model.robot.robot import Robot
from physeval_model.tasks import read_task
from physeval_model.twin.cell.sensor import FAR, Sensor
from physeval_model.twin.cell.studio import Studio
from physeval_model.twin.layout import read_layout
from physeval_model.twin.simulation import Simulation
from physeval_model.twin.world import TwinWorld
from physeval_model.world import View


def record(out, *options):
    tiny = "--width", "128", "--camera-hz", "1", "--workers", "1", "--episodes", "2"
    arguments = ["practice-cell", "--out", str(out), *tiny, *options]
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    out = tmp_path_factory.mktemp("cell")
    assert "2 are new" in record(out)
    return out


def test_a_bag_holds_what_drivers_publish_and_replays_to_its_outcome(cell):
    with open_bag(cell / "bags/episode_0001") as bag:
        assert len(bag.topics) == 2 + 3 * 3
        messages = list(bag.messages(["/joint_commands", "/camera/head/color/camera_info"]))
    leads_s = [1e-9 * (time_ns - m.header.stamp.nanosec) - m.header.stamp.sec for _, time_ns, m in messages]
    assert min(leads_s) > 0 and 0.04 < max(leads_s) < 0.061
    truth, world = read_episode(cell / "truth/episode_0001.episode"), TwinWorld(Robot(cell / "truth/profile.yaml"))
    world.reset([read_start(cell / "truth" / truth.info.start)], [0])
    last = world.step([np.array([m.position for topic, _, m in messages if topic == "/joint_commands"])])[0][-1]
    np.testing.assert_allclose(last.Ts_world_body, truth.tracks[-1], atol=1e-6)
    assert f"episode_0001,stack,{world.truth()[0].success:d}" in (cell / "outcomes.csv").read_text()


def test_the_rough_profile_is_2_cm_and_2_degrees_off(cell):
    rough, true = Robot(cell / "rough.yaml"), Robot(cell / "truth/profile.yaml")
    assert true.profile.joint_offsets and true.profile.joint_origins and not rough.profile.joint_offsets
    for name, mount in true.cameras.items():
        error = difference(rough.cameras[name].T_link_optical, mount.T_link_optical)
        np.testing.assert_allclose(np.linalg.norm(error.reshape(2, 3), axis=1), (0.02, np.radians(2)), rtol=0.01)


def test_resuming_makes_the_same_bag_and_other_settings_are_refused(cell, tmp_path):
    copy = shutil.copytree(cell, tmp_path / "copy")
    (copy / "truth/partial").mkdir(exist_ok=True)
    (copy / "bags/episode_0001").rename(copy / "truth/partial/episode_0001")
    assert "1 are new" in record(copy)
    file = "bags/episode_0001/episode_0001.mcap"
    assert (copy / file).read_bytes() == (cell / file).read_bytes()
    with pytest.raises(InputError, match="recorded with seed 0"):
        record(copy, "--seed", "1")
    with pytest.raises(InputError, match="not a practice cell"):
        record(tmp_path)
    with pytest.raises(InputError, match="Its tasks: place"):
        record(tmp_path / "new", "--task", "pour")
    (urdf := tmp_path / "one.urdf").write_text('<robot name="one"><link name="base"/></robot>')
    with pytest.raises(InputError, match="needs the links and joints"):
        record(tmp_path / "new", "--urdf", str(urdf))
    assert not (tmp_path / "new").exists()


def test_things_that_touch_begin_at_rest(cell):
    studio = Studio(cell / "truth/profile.yaml", 0)
    layouts = [read_layout(studio.perform(n, task).start) for n, task in enumerate(("place", "push", "bowl") * 2)]
    touching = [layout for layout in layouts if layout.things[-1].name == "distractor_2"]
    assert touching and all(layout.things[0].name == read_task(layout.task).goal.thing for layout in layouts)
    for layout in touching:
        settled = Simulation(studio.robot, layout, studio.robot.home).now().Ts_world_body
        np.testing.assert_allclose(settled, [body.T_world_thing for body in layout.bodies], atol=0.005)


def test_depth_has_a_stereo_cameras_faults():
    rng, depth_m = np.random.default_rng(0), np.full((240, 320), 1.0, np.float32)
    depth_m[:, 160:], depth_m[:20] = 0.5, 0.1
    sensor, view = Sensor(Camera(320, 240, 300, 300, 160, 120), FAR, rng), View(np.zeros((240, 320, 3), "u1"), depth_m)
    first, second = (sensor.measured(view, rng).depth_m for _ in range(2))
    far, near = (side[side > 0] for side in (first[30:, :140], first[30:, 170:]))
    assert far.std() == pytest.approx(0.0036, rel=0.2) and near.std() == pytest.approx(0.0009, rel=0.2)
    # The near half hides 300 × 0.05 × (1/0.5 − 1/1) = 15 columns from the other imager.
    assert not first[:20].any() and not first[30:, 146:160].any() and 0.002 < np.mean(first[30:, :140] == 0) < 0.05
    assert np.mean(first[30:] != second[30:]) > 0.9
