import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from attempts import SEEDS, ending
from physeval_model.errors import InputError
from physeval_model.evaluation.judge import judge
from physeval_model.recordings.start import read_start
from physeval_model.scene.painter import Painter
from physeval_model.scene.scene import reconstruct
from physeval_model.tasks import TASK_NAMES, Held, Task, read_task
from physeval_model.tasks.colours import colour_mask
from physeval_model.twin.demonstrator import attempt
from physeval_model.twin.layout import read_layout
from physeval_model.twin.simulation import Moments
from physeval_model.twin.world import TwinObservation, TwinWorld
from physeval_model.world import View

SIZE = 320, 240


def posed(robot, task, **poses):
    """The bundled start, with these things' middles at these places, each turned by a rotation vector."""
    layout = read_layout(read_start(task))
    Ts_world_body = np.array([body.T_world_thing for body in layout.bodies])
    for T, body in zip(Ts_world_body, layout.bodies, strict=True):
        if body.name in poses:
            position, turn = poses[body.name]
            T[:3, :3], T[:3, 3] = Rotation.from_rotvec(turn).as_matrix() @ T[:3, :3], position
    return TwinObservation(robot, layout, Moments(robot.home.copy(), robot.link_poses(robot.home), Ts_world_body))


def verdict_with(robot, task, **poses):
    return judge(robot, task, posed(robot, task, **poses).views(), robot.home)


def verdict_with_red_at(robot, task, offset_m):
    """The red thing's underside is this far from the middle of the target's underside."""
    red, target = read_layout(read_start(task)).things[:2]
    return verdict_with(robot, task, red=(np.add(offset_m, (*target.position_m[:2], red.half_size_m[2])), (0, 0, 0)))


def demonstrated(robot, task):
    start, world = read_start(task), TwinWorld(robot)
    world.reset([start], [0])
    moments = world.step([attempt(robot, start, task, np.random.default_rng(0), sloppiness=0)])[0]
    assert world.truth()[0].success
    return moments


@pytest.mark.parametrize("task", TASK_NAMES)
def test_it_agrees_with_the_twin_on_clean_and_on_noisy_frames(robot, task):
    outcomes, rng = [], np.random.default_rng(0)
    for seed in SEEDS:
        last, truth = ending(robot, task, seed)
        views = last.views(size=SIZE)
        noisy = {name: View(rgb, depth + rng.normal(0, 0.001, depth.shape)) for name, (rgb, depth) in views.items()}
        if abs(truth.margin_m) > 0.003:
            outcomes.append(truth.success)
            assert judge(robot, task, views, last.joints).success == truth.success
            assert judge(robot, task, noisy, last.joints).success == truth.success
    assert set(outcomes) == {True, False}


def test_the_score_falls_with_distance(robot):
    verdicts = [verdict_with_red_at(robot, "push", (0, -miss_m, 0)) for miss_m in (0.02, 0.03, 0.1, 0.25)]
    assert [verdict.success for verdict in verdicts] == [True, False, False, False]
    assert 100 == verdicts[0].score > verdicts[1].score > verdicts[2].score > verdicts[3].score == 0
    assert "3.0 cm" in verdicts[1].reason


def test_a_stereo_cameras_flying_pixels_do_not_move_a_thing(robot):
    red, mark = read_layout(read_start("push")).things[:2]
    spot = np.add((0, -0.02, red.half_size_m[2]), (*mark.position_m[:2], 0))
    rgb, depth_m = posed(robot, "push", red=(spot, (0, 0, 0))).views(["head"])["head"]
    rgb, depth_m = rgb.copy(), depth_m + np.random.default_rng(0).normal(0, 0.001, depth_m.shape)
    row, column = np.argwhere(colour_mask(rgb, "red"))[0]
    # Colour spills over a hole at the outline, onto pixels that fly far behind.
    rgb[row - 4 : row, column : column + 3] = 200, 20, 20
    depth_m[row - 2 : row], depth_m[row - 4 : row - 2, column : column + 3] = 0, depth_m[row, column] + 0.1
    verdict = judge(robot, "push", {"head": View(rgb, depth_m)}, robot.home)
    assert verdict.success and float(verdict.reason.split()[4]) == pytest.approx(2, abs=0.3)


def test_a_thing_in_the_air_fails(robot):
    assert verdict_with_red_at(robot, "place", (0, 0, 0.005)).success
    assert "above it" in verdict_with_red_at(robot, "place", (0, 0, 0.05)).reason


def test_a_thing_still_in_the_hand_fails(robot):
    start, world = read_start("place"), TwinWorld(robot)
    targets = attempt(robot, start, "place", np.random.default_rng(0), sloppiness=0)
    finger = robot.joint_names.index(start.layout["gripper"])
    release = np.flatnonzero(np.diff(targets[:, finger]) > 0.01)[-1]
    world.reset([start], [0])
    moments = world.step([targets])[0]
    assert "not let go" in judge(robot, "place", moments[release].views(), moments[release].joints).reason
    assert judge(robot, "place", moments[-1].views(), moments[-1].joints).success


def test_what_is_not_seen_fails_and_bad_input_is_refused(robot):
    views = read_start("place").views
    assert judge(robot, "stack", views, robot.home).reason == "No camera sees anything green."
    blind = {name: View(rgb, 0 * depth) for name, (rgb, depth) in views.items()}
    assert judge(robot, "place", blind, robot.home).score == 0
    for bad_views, joints, cause in [
        ({}, robot.home, "at least one camera"),
        ({"chin": views["head"]}, robot.home, "'chin'"),
        ({"head": View(views["head"].rgb, views["head"].depth_m[::2])}, robot.home, "shape"),
        (views, robot.home[:7], "finite position"),
    ]:
        with pytest.raises(InputError, match=cause):
            judge(robot, "place", bad_views, joints)


@pytest.mark.parametrize("task", TASK_NAMES)
def test_doing_nothing_earns_little(robot, task):
    start = read_start(task)
    verdict = judge(robot, task, start.views, robot.joint_array(start.joints, task))
    assert not verdict.success
    assert verdict.score < 50


def test_a_bowl_must_hold_the_thing(robot):
    assert verdict_with_red_at(robot, "bowl", (0.01, 0, 0.005)).success
    assert "outside the rim" in verdict_with_red_at(robot, "bowl", (0.09, 0, 0)).reason
    assert "above the rim" in verdict_with_red_at(robot, "bowl", (0, 0, 0.07)).reason


def test_balls_are_counted_even_where_they_touch(robot):
    layout = read_layout(read_start("pour"))
    cup, width_m = layout.thing("red"), layout.thing("yellow").size_m[0]
    spot, level = np.array([*layout.thing("blue").position_m[:2], 0.005]), (0, 0, 0)
    names = "yellow", "yellow_2", "yellow_3"
    row = {name: (spot + width_m * np.array([0, index - 1, 0.5]), level) for index, name in enumerate(names)}
    assert verdict_with(robot, "pour", **row).success

    two = verdict_with(robot, "pour", **{name: row[name] for name in names[:2]})
    assert "2 are in the blue one" in two.reason
    assert "1 is still in the red one" in two.reason
    assert 50 < two.score < 80
    lost = verdict_with(robot, "pour", **row | {"yellow_2": ((0, 0, -1), level)})
    assert (lost.success, "1 is out of sight" in lost.reason) == (False, True)

    shift = spot - (*cup.position_m[:2], 0)
    carried = {name: (layout.thing(name).position_m + shift, level) for name in ("red", *names)}
    on_plate = verdict_with(robot, "pour", **carried)
    assert (on_plate.success, "still in the red one" in on_plate.reason) == (False, True)


def test_it_reads_the_imagined_worlds_frames(robot):
    scene = reconstruct(robot, read_start("pour"))
    painter, poses = Painter(scene), scene.Ts_world_part
    balls = np.flatnonzero([part.is_ball for part in scene.parts])

    def verdict():
        links, cameras = robot.link_poses(robot.home), robot.select_cameras(None, None)
        return judge(robot, "pour", {n: painter.view(n, c, links, poses) for n, c in cameras.items()}, robot.home)

    shift = poses[0, :2, 3] - poses[balls, :2, 3].mean(axis=0)
    for ball in balls:
        assert not verdict().success
        poses[ball, :2, 3] += shift
    assert verdict().success


def test_one_block_must_fall_and_the_other_stand(robot):
    red, green = read_layout(read_start("topple")).things[:2]
    away = np.subtract(red.position_m, green.position_m) * (1, 1, 0)
    away /= np.linalg.norm(away)

    def tilted(thing, degrees):
        return (*thing.position_m[:2], 0.02 if degrees == 90 else 0.055), np.radians(degrees) * away

    assert verdict_with(robot, "topple", red=tilted(red, 90)).success
    assert "leans by 40°" in verdict_with(robot, "topple", red=tilted(red, 40)).reason
    both = verdict_with(robot, "topple", red=tilted(red, 90), green=tilted(green, 90))
    assert (both.score, "green one lies" in both.reason) == (40, True)


def test_a_held_thing_must_be_high_enough_and_in_the_right_hands(robot):
    last, goal = demonstrated(robot, "bar")[-1], read_task("bar").goal
    views = last.views()

    def verdict(**changes):
        return judge(robot, Task("mine", "", Held(**goal.model_dump() | changes)), views, last.joints)

    assert verdict().success
    assert "the goal needs 20.0 cm" in verdict(height_m=0.2).reason
    assert "left_gripper has not let go" in verdict(by=["right_gripper"]).reason
    with pytest.raises(InputError, match=r"'claw'.*left_gripper"):
        verdict(by=["claw"])


def test_a_stain_on_the_table_is_not_the_thing(robot):
    last = demonstrated(robot, "handover")[-1]
    views = last.views()
    rgb = views["head"].rgb.copy()
    rows, columns = np.nonzero(colour_mask(rgb, "red"))
    rgb[rows.min() - 12 : rows.min() - 6, columns.min() : columns.min() + 6] = 200, 20, 20
    assert judge(robot, "handover", views | {"head": View(rgb, views["head"].depth_m)}, last.joints).success


def test_a_task_without_a_goal_says_what_to_do(robot, tmp_path):
    (path := tmp_path / "tidy.yaml").write_text("instruction: Tidy up.")
    with pytest.raises(InputError, match=r"'tidy' states no goal.*train-judge"):
        judge(robot, read_task(path), read_start("place").views, robot.home)
