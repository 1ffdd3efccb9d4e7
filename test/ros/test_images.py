import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from physeval_model.errors import InputError
from physeval_model.recordings.start import millimetres
from physeval_ros.images import ReusedMessages, image_message, jpeg_message, read_depth_m, read_rgb

RGB = np.random.default_rng(0).integers(0, 256, (6, 5, 3), np.uint8)
DEPTH_M = np.array([[0, 0.001, 0.255, 0.256], [1.234, 2.5, 40, 65.535]], np.float32)


def over_the_wire(message):
    return deserialize_message(serialize_message(message), type(message))


def message(image, encoding, padding=0):
    rows = np.pad(np.ascontiguousarray(image).view(np.uint8).reshape(len(image), -1), [(0, 0), (0, padding)])
    return Image(height=len(image), width=image.shape[1], encoding=encoding, step=rows.shape[1], data=rows.tobytes())


def test_depth_round_trip():
    sent = over_the_wire(image_message(millimetres(DEPTH_M)))
    assert (sent.encoding, sent.step) == ("16UC1", 8)
    np.testing.assert_allclose(read_depth_m(sent), DEPTH_M, atol=1e-5)


def test_colour_round_trip():
    np.testing.assert_array_equal(read_rgb(over_the_wire(image_message(RGB))), RGB)
    np.testing.assert_array_equal(read_rgb(over_the_wire(image_message(np.dstack([RGB, RGB[..., 0]])))), RGB)


def test_jpeg_keeps_the_order_of_channels():
    orange = np.full((16, 16, 3), (250, 120, 10), np.uint8)
    np.testing.assert_allclose(read_rgb(over_the_wire(jpeg_message(orange))).astype(int), orange, atol=3)


@pytest.mark.parametrize("padding", [0, 3])
def test_other_drivers_encodings_give_the_same_picture(padding):
    np.testing.assert_array_equal(read_rgb(message(RGB[..., ::-1], "bgr8", padding)), RGB)
    with_nan = np.where(DEPTH_M > 0, DEPTH_M, np.float32("nan"))
    np.testing.assert_array_equal(read_depth_m(message(with_nan, "32FC1", padding)), DEPTH_M)


def test_what_is_not_an_image_is_refused():
    with pytest.raises(InputError, match="not rgb8"):
        read_depth_m(image_message(RGB))
    short = image_message(RGB)
    short.height += 1
    for bad in (short, message(RGB, "plaid")):
        with pytest.raises(InputError, match="Cannot read an image"):
            read_rgb(bad)


def test_the_same_array_is_encoded_once():
    messages = ReusedMessages()
    first = messages.get("topic", RGB, Header(), image_message)
    assert messages.get("topic", RGB, Header(frame_id="later"), image_message) is first
    assert first.header.frame_id == "later"
    assert messages.get("topic", RGB.copy(), Header(), image_message) is not first
