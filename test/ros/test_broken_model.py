"""The node with a checkpoint that is cut short, or whose prediction is not finite."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sensor_msgs.msg import JointState

from bags import read_bag, read_notes
from broken_models import DIVE, overflowing, truncated
from physeval_model.errors import InputError
from physeval_ros.client import RobotClient
from physeval_ros.main import serve
from physeval_ros.options import Options
from physeval_ros.topics import EPISODE_EVENTS


@pytest.fixture(autouse=True)
def _in_this_process(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)


def test_a_truncated_checkpoint_is_named_and_nothing_is_recorded(robot, tmp_path):
    model = truncated(tmp_path / "model")
    with pytest.raises(InputError, match=f"{model}/model.safetensors is not a whole checkpoint"):
        serve(Options(model=str(model), record=str(tmp_path / "bags"), robot_description=robot.description), [])
    assert not (tmp_path / "bags").exists()


def test_a_prediction_that_is_not_finite_ends_the_node_with_its_step_and_no_verdict(tmp_path):
    options = Options(model=str(overflowing(tmp_path)), record=str(tmp_path), clock="wall", tf=False)
    ended = threading.Event()
    with RobotClient() as client, ThreadPoolExecutor(1) as policy:
        commands = client.node.create_publisher(JointState, "/joint_commands", 1)

        def dive():
            while not ended.wait(0.1):
                commands.publish(JointState(name=list(DIVE), position=list(DIVE.values())))

        policy.submit(dive)
        try:
            with pytest.raises(InputError, match=r"not finite at step \d+") as raised:
                serve(options, [])
        finally:
            ended.set()
    notes, (event,) = read_notes(bag := tmp_path / "episode_0000"), read_bag(bag)[f"/{EPISODE_EVENTS}"]
    assert (notes["verdict"], notes["valid"], notes["invalid_reason"]) == ("not judged", "false", str(raised.value))
    assert not event.judged and not event.valid
