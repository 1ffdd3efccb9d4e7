from types import SimpleNamespace

from sensor_msgs.msg import CompressedImage

from physeval_model.recordings.start import read_start
from physeval_ros.cameras import CameraPublisher
from physeval_ros.moment import Moment
from physeval_ros.ros_node import ros_node
from physeval_ros.topics import COLOUR, VIEWS
from physeval_ros.wire import Wire


def test_only_what_is_heard_or_recorded_is_drawn(robot):
    start, asked = read_start("place"), []

    def views(cameras):
        asked.append(cameras)
        return start.views

    moment = Moment.first(SimpleNamespace(joints=robot.home, views=views))
    with ros_node() as node:
        cameras = CameraPublisher(node, robot, Wire(robot))
        assert not cameras.draw(moment, recording=False)
        node.create_subscription(CompressedImage, "camera/head/color/image_raw/compressed", lambda _: None, 1)
        assert list(cameras.draw(moment, recording=False)) == [("head", COLOUR)]
        assert asked == [["head"]]
        assert {kind for _, kind in cameras.draw(moment, recording=True)} == set(VIEWS)
