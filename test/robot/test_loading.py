import re

import numpy as np
import pytest
import trimesh
import yaml

from physeval_model import bounded
from physeval_model.errors import InputError
from physeval_model.geometry.poses import invert, pose, transform
from physeval_model.robot.profile import write_profile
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
        (URDF.replace(BOX, '<mesh filename="package://tongs/gone.stl"/>'), "gone.stl' was not found. Sought: /"),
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
        ({"joint_offsets": {"copy": 0.1}}, "'copy', which is not one of turn, slide"),
        ({"grippers": {"grip": {"joints": {"slide": 0.5}, "closed": {"turn": 1}}}}, "closed names 'turn'"),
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


def test_joint_offsets_and_origins_move_the_links_and_leave_the_limits(load):
    grippers, origin = {"grip": {"joints": {"slide": 0.5}}}, pose(np.eye(3), np.array([0.1, 0.2, 0.3]))
    plain = load(grippers=grippers)
    mended = load(
        grippers=grippers, joint_offsets={"turn": 0.1, "grip": 0.002}, joint_origins={"turn": origin.tolist()}
    )
    expected = origin @ plain.link_poses(np.array([0.5, 0.032]))[1:]
    np.testing.assert_allclose(mended.link_poses(np.array([0.4, 0.03]))[1:], expected, atol=1e-6)
    assert (mended.upper == plain.upper).all()


def test_a_draft_loads_only_as_a_draft(load, tmp_path):
    with pytest.raises(InputError, match=r"cameras\.new has no T_link_optical and no camera_info.*physeval calibrate"):
        load(cameras={"eye": CAMERA, "new": None})
    draft = Robot(tmp_path / "profile.yaml", draft=True)
    assert (set(draft.cameras), set(draft.profile.cameras)) == ({"eye"}, {"eye", "new"})


def test_a_profile_written_elsewhere_is_the_same_robot(tmp_path):
    source, path = Robot("cobot_magic"), tmp_path / "deep/copy.yaml"
    write_profile(source.profile, path, source.profile_path)
    copy = Robot(path)
    assert (copy.profile.wire, copy.profile.limits) == (source.profile.wire, source.profile.limits)
    assert (copy.description, copy.lenses) == (source.description, source.lenses)


def test_keys_that_are_not_used_stay_out_of_the_dump_that_identifies_results(robot):
    dump = robot.profile.model_dump()
    assert list(dump) == ["format", "urdf", "cameras", "grippers", "rate_hz", "servo_lag_s", "home"]
    assert list(dump["grippers"]["left_gripper"]) == ["joints", "max_speed_m_s"]


XACRO = """<robot name="tongs" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="thick" default="false"/><xacro:include filename="$(find parts)/base.xacro"/>
  <xacro:base width="$(arg width)"/>""" + URDF[URDF.index('<link name="palm"') :]
BASE = """<robot xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:macro name="base" params="width">
  <link name="base"><visual><geometry><mesh filename="package://parts/cube.stl"
    scale="${width} ${2 * width} ${3 if xacro.arg('thick') == 'true' else 1}"/></geometry></visual></link>
</xacro:macro></robot>"""


@pytest.mark.parametrize("folder", ["checkout", "install/share/parts"])
def test_xacro_finds_packages_with_and_without_ros_and_takes_arguments(load, tmp_path, monkeypatch, folder):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    (package := tmp_path / folder).mkdir(parents=True)
    (package / "package.xml").write_text("<package><name>parts</name></package>")
    (package / "base.xacro").write_text(BASE)
    trimesh.creation.box().export(package / "cube.stl")
    if folder == "checkout":
        robot = load(XACRO, xacro_arguments={"width": 0.1, "thick": True}, urdf="package://tongs/urdf/tongs.urdf")
    else:
        robot = Robot(load(xacro_arguments={"width": 0.1, "thick": True}).profile_path, description=XACRO)
    np.testing.assert_allclose(np.ptp(robot.meshes[0][0].vertices, axis=0), (0.1, 0.2, 3), atol=1e-6)
    assert "xacro:" not in robot.description


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<xacro:include filename="$(find absent)/a.xacro"/>', "package 'absent' was not found.*Sought"),
        ('<link name="$(arg side)"/>', "argument 'side' has no value.*xacro_arguments"),
        ('<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>', "without end"),
        ("<xacro:arm/>", "unknown macro name: xacro:arm, in .*tongs.urdf"),
    ],
    ids=["package", "argument", "recursion", "macro"],
)
def test_bad_xacro_is_refused_with_its_cause(load, body, cause):
    with pytest.raises(InputError, match=cause):
        load(f'<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{body}</robot>')


def test_xacro_that_takes_too_long_is_stopped(load, monkeypatch):
    monkeypatch.setattr(bounded, "MOST_SECONDS", 0.3)
    with pytest.raises(InputError, match=r"more than 0\.3 s"):
        load(URDF.replace('"palm"/>', '"${9 ** 9 ** 9}"/>', 1))


def test_a_mirrored_mesh_is_not_inside_out(load, tmp_path):
    trimesh.creation.box(bounds=[(0, 0, 0), (1, 2, 3)]).export(path := tmp_path / "CUBE.STL")
    (mesh,) = load(URDF.replace(BOX, f'<mesh filename="{path}" scale="-0.1 0.1 0.1"/>')).meshes[0]
    assert mesh.vertices[:, 0].min() == pytest.approx(-0.1)
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).volume == pytest.approx(0.006)


@pytest.mark.parametrize("up", ["Y_UP", "Z_UP"])
def test_collada_is_scaled_by_its_unit_and_not_turned_by_its_up_axis_as_in_rviz(load, tmp_path, up):
    text = trimesh.creation.box((100, 200, 300)).export(file_type="dae").decode()
    asset = f'<asset><unit name="millimeter" meter="0.001"/><up_axis>{up}</up_axis></asset>'
    (path := tmp_path / "box.DAE").write_text(re.sub("<asset>.*?</asset>", asset, text, count=1, flags=re.DOTALL))
    (mesh,) = load(URDF.replace(BOX, f'<mesh filename="{path}"/>')).meshes[0]
    np.testing.assert_allclose(np.ptp(mesh.vertices, axis=0), (0.1, 0.2, 0.3), atol=1e-6)


def test_links_need_neither_an_inertial_nor_a_visual(load):
    assert "inertial" not in URDF
    assert [len(meshes) for meshes in load().meshes] == [1, 0, 1, 1]
