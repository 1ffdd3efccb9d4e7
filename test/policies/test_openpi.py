import contextlib
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from openpi_server import serving
from physeval_model.errors import InputError
from physeval_model.policies.openpi import OpenpiPolicy
from physeval_model.recordings.start import read_start
from physeval_model.robot.conventions import conventions
from physeval_model.robot.robot import Robot
from physeval_model.tasks import read_task

IMAGES = {"cam_high": "head", "cam_left_wrist": "left_wrist", "cam_right_wrist": "right_wrist"}
VIEWS = read_start("place").views


@pytest.fixture
def connect(robot):
    """A policy, and the requests that its server has had."""
    with contextlib.ExitStack() as stack:

        def connect(answer=lambda request: {"actions": np.tile(request["state"], (50, 1))}, robot=robot, **settings):
            requests = []
            server = stack.enter_context(serving(lambda request: requests.append(request) or answer(request)))
            threading.Thread(target=server.serve_forever, daemon=True).start()
            settings = {"images": IMAGES, "rate_hz": 50, "horizon": 25, "latency_s": 0} | settings
            return OpenpiPolicy(robot, read_task("place"), settings, *server.socket.getsockname()), requests

        yield connect


@pytest.fixture(autouse=True)
def proxy_exceptions_are_restored(monkeypatch):
    monkeypatch.setenv("no_proxy", "")


def seen(robot, step=0):
    return SimpleNamespace(joints=robot.home, time_s=step / 30, views=lambda names: {n: VIEWS[n] for n in names})


def test_by_default_a_request_is_what_aloha_checkpoints_take(connect, robot):
    policy, requests = connect()
    policy.act(seen(robot))
    (request,) = requests
    assert request["prompt"] == read_task("place").instruction and np.array_equal(request["state"], robot.home)
    for key, camera in IMAGES.items():
        image = request["images"][key]
        assert image.shape == (3, 224, 224) and image.dtype == np.uint8
        assert not image[:, :28].any() and not image[:, -28:].any()
        assert np.allclose(image[:, 28:-28].mean(axis=(1, 2)), VIEWS[camera].rgb.mean(axis=(0, 1)), atol=1)


def test_keys_layout_and_prompt_are_as_stated(connect, robot):
    stated = {"images_key": None, "state_key": "observation/state", "layout": "hwc", "channels": "bgr"}
    policy, requests = connect(lambda _: {"actions": np.zeros((25, 14))}, resize="none", prompt=None, **stated)
    policy.act(seen(robot))
    assert set(requests[0]) == {*IMAGES, "observation/state"}
    assert np.array_equal(requests[0]["cam_high"], VIEWS["head"].rgb[..., ::-1])
    policy, requests = connect(resize="stretch", size=(64, 32), prompt={"place": "Do $TASK for $5"})
    policy.act(seen(robot))
    assert requests[0]["images"]["cam_high"].shape == (3, 32, 64) and requests[0]["prompt"] == "Do place for $5"


def test_numbers_are_the_drivers_in_the_stated_order_and_units(connect):
    robot = Robot("cobot_magic")
    joints, (scale, offset) = ["right_gripper", "left_joint4", "left_joint2"], conventions(robot)
    observation = seen(robot)
    observation.joints = robot.home + 0.01
    on_wire = (scale * observation.joints + offset)[robot.joint_indices(joints, "")]
    policy, requests = connect(
        lambda request: {"actions": np.tile([*request["state"], 9], (25, 1))},
        robot,
        joints=joints,
        scale={"right_gripper": 10},
        offset={"right_gripper": -1},
        extra_actions=1,
    )
    targets = policy.act(observation)
    assert np.allclose(requests[0]["state"], on_wire * (10, 1, 1) + (-1, 0, 0)) and list(targets) == joints
    assert all(np.allclose(targets[name], observation.joints[robot.joint_names.index(name)]) for name in joints)


def test_the_robot_holds_for_the_latency_and_then_executes_the_horizon_at_its_rate(connect, robot):
    ramp = robot.home + 0.01 * np.arange(1, 51)[:, None]
    policy, _ = connect(lambda _: {"actions": ramp}, latency_s=0.1)
    moved = policy.act(seen(robot))["left_joint1"] - robot.home[0]
    assert np.allclose(moved, [0, 0, 0, *(0.5 * np.arange(1, 16) / 30)])


def test_waiting_for_a_frame_does_not_slow_the_policy(connect, robot):
    policy, _ = connect(latency_s=0.07)
    step = 0
    for _ in range(20):
        step += len(policy.act(seen(robot, step))["left_joint1"])
    assert 0 <= step - 20 * 0.57 * 30 + 1e-6 < 2.001


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("Traceback (most recent call last):\n  ...\nKeyError: 'cam_high'\n", "raised KeyError: 'cam_high'"),
        ({"action": 1}, "no 'actions', only action"),
        ({"actions": np.zeros((10, 14))}, r"\(10, 14\).*25 rows"),
        ({"actions": np.zeros((50, 32))}, r"\(50, 32\).*14 columns"),
    ],
)
def test_a_bad_answer_is_named(connect, robot, answer, words):
    policy, _ = connect(lambda _: answer)
    with pytest.raises(InputError, match=words):
        policy.act(seen(robot))
