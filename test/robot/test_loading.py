import numpy as np
import pytest
import trimesh
import yaml

from physeval_model.errors import InputError
from physeval_model.geometry.poses import invert, transform
from physeval_model.robot.robot import Robot

FINGER = '<visual><origin xyz="0 0 0.03"/><geometry><box size="0.02 0.004 0.06"/></geometry></visual>'
URDF = f"""<robot name="tongs">
  <link name="base"><visual><geometry><box size="0.1 0.1 0.1"/></geometry></visual></link>
  <link name="palm"/><link name="a">{FINGER}</link><link name="b">{FINGER}</link>
  <joint name="turn" type="continuous"><parent link="base"/><child link="palm"/><axis xyz="0 0 1"/></joint>
  <joint name="slide" type="prismatic"><parent link="palm"/><child link="a"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" effort="1" velocity="1"/></joint>
  <joint name="copy" type="prismatic"><parent link="palm"/><child link="b"/><axis xyz="0 1 0"/>
    <limit lower="-0.05" upper="0" effort="1" velocity="1"/><mimic joint="slide" multiplier="-1" offset="-0.004"/>
  </joint>
</robot>"""
BOX = '<box size="0.1 0.1 0.1"/>'
CAMERA = {"T_link_optical": np.eye(4).tolist(), "camera_info": "camera.yaml"}


@pytest.fixture
def load(tmp_path):
    def load(text=URDF, **changes):
        (tmp_path / "tongs/urdf").mkdir(parents=True, exist_ok=True)
        (tmp_path / "tongs/urdf/tongs.urdf").write_text(text)
        (tmp_path / "camera.yaml").write_text("width: 64\nheight: 48\nk: [50, 0, 30, 0, 51, 20, 0, 0, 1]\n---\n")
        profile = {"urdf": "tongs/urdf/tongs.urdf", "cameras": {"eye": CAMERA}, **changes}
        (tmp_path / "profile.yaml").write_text(yaml.safe_dump(profile))
        return Robot(tmp_path / "profile.yaml")

    return load


def test_a_mimic_joint_follows_its_leader_and_is_not_commanded(load):
    robot = load()
    assert robot.joint_names == ("turn", "slide")
    assert robot.link_poses(np.array([0, 0.03]))[robot.link_names.index("b"), 1, 3] == pytest.approx(-0.034)
    assert (robot.lower[0], robot.upper[0]) == (-np.inf, np.inf)
    assert robot.cameras["eye"].camera.intrinsics == (50, 51, 30, 20)


def test_a_gripper_is_commanded_by_its_opening(load):
    robot = load(grippers={"grip": {"joints": {"slide": 0.5}}})
    assert robot.joint_names == ("turn", "grip")
    assert robot.upper[1] == pytest.approx(0.08)
    np.testing.assert_allclose(robot.grippers[0].T_palm_tool[:3, 3], (0, -0.002, 0.06), atol=1e-6)


def test_the_bundled_fingers_stand_apart_by_the_opening(robot):
    Ts_world_link = robot.link_poses(robot.home)
    for gripper, T_world_tool in zip(robot.grippers, robot.tool_poses(Ts_world_link), strict=True):
        low, high = (
            np.vstack([transform(invert(T_world_tool) @ Ts_world_link[link], m.vertices) for m in robot.meshes[link]])
            for (link,) in gripper.fingers
        )
        assert high[:, 1].min() - low[:, 1].max() == pytest.approx(robot.home[gripper.joint], abs=1e-5)
        assert gripper.T_palm_tool[2, 3] == pytest.approx(0.14, abs=1e-5)


@pytest.mark.parametrize("name", ["package://tongs/cube.stl", "package://renamed/cube.stl", "../cube.stl", "file://{}"])
def test_mesh_paths_and_scales(load, tmp_path, name):
    (tmp_path / "tongs").mkdir()
    trimesh.creation.box((100, 100, 100)).export(path := tmp_path / "tongs/cube.stl")
    robot = load(URDF.replace(BOX, f'<mesh filename="{name.format(path)}" scale="0.001 0.002 0.003"/>'))
    np.testing.assert_allclose(np.ptp(robot.meshes[0][0].vertices, axis=0), (0.1, 0.2, 0.3), atol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<robot", "not a usable URDF"),
        ("<sdf/>", "its root is <sdf>"),
        ('<robot name="r" xmlns:xacro="http://ros.org/wiki/xacro"><xacro:arm/></robot>', "expand it with `xacro`"),
        (URDF.replace(BOX, '<mesh filename="package://tongs/gone.stl"/>'), "gone.stl' was not found"),
        (URDF.replace('<parent link="base"/>', '<parent link="nowhere"/>'), "nowhere"),
        (URDF.replace("continuous", "floating"), "'turn' is floating"),
        (URDF.replace('mimic joint="slide"', 'mimic joint="ghost"'), "ghost"),
        ('<robot name="rock"><link name="base"/></robot>', "no movable joint"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_urdf_is_refused_with_its_cause(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"urdf": "gone.urdf"}, "gone.urdf"),
        ({"urdf": None}, "no robot_description"),
        ({"camras": {}}, "camras"),
        ({"rate_hz": 0}, "rate_hz"),
        ({"home": {"elbow": 1}}, "'elbow'.*Its joints: turn, slide"),
        ({"cameras": {"eye": {**CAMERA, "link": "head"}}}, "'head'.*Its links: base"),
        ({"cameras": {"eye": {**CAMERA, "camera_info": "gone.yaml"}}}, "gone.yaml"),
        ({"cameras": {"eye": {**CAMERA, "T_link_optical": np.diag([1, 1, -1, 1]).tolist()}}}, "not a rotation"),
        ({"grippers": {"grip": {"joints": {"thumb": 1}}}}, "thumb"),
        ({"grippers": {"grip": {"joints": {"slide": -0.5}}}}, "signs of its factors"),
    ],
)
def test_a_bad_profile_is_refused_with_its_cause(load, changes, cause):
    with pytest.raises(InputError, match=cause):
        load(**changes)


def test_an_unknown_profile_lists_the_bundled_ones():
    with pytest.raises(InputError, match="dual_arm"):
        Robot("triple_arm")


def test_a_lens_that_a_pinhole_cannot_stand_for_is_refused(load, tmp_path):
    cameras = {"eye": {**CAMERA, "camera_info": "lens.yaml"}}
    info = "width: 640\nheight: 480\nk: [600, 0, 320, 0, 600, 240, 0, 0, 1]\nd: {}\n"
    (tmp_path / "lens.yaml").write_text(info.format([0.13, -0.45, 0, 0, 0.4]))
    assert load(cameras=cameras).cameras["eye"].camera.fx == 600
    (tmp_path / "lens.yaml").write_text(info.format([-0.3, 0.1, 0, 0, 0]))
    with pytest.raises(InputError, match="moves the corners by 45 pixels"):
        load(cameras=cameras)
