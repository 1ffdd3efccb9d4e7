"""What tests do with a `RobotClient`. They count frames and never seconds."""

import pytest

MAX_FRAMES = 3000


def frames_until(client, condition):
    """The frames read, up to and with the first that meets the condition."""
    frames = []
    while len(frames) < MAX_FRAMES:
        frames.append(client.next_frame())
        if condition(frames[-1]):
            return frames
    pytest.fail(f"The condition never held. The last joints: {frames[-1].joints}")


def arrive(client, targets, tolerance=0.005):
    return frames_until(client, lambda f: all(abs(f.joints[name] - q) < tolerance for name, q in targets.items()))


def skip(client, count):
    """The frame that comes `count` frames from now."""
    client.latest_frame()
    return [client.next_frame() for _ in range(count)][-1]


def receive(client, kind, topic, qos=10):
    messages = []
    subscription = client.node.create_subscription(kind, topic, messages.append, qos)
    client.wait_until(lambda: messages, topic)
    client.node.destroy_subscription(subscription)
    return messages[0]


def publisher(client, kind, topic, qos=100):
    """One that the node already hears: best effort loses what is sent before both sides have matched."""
    made = client.node.create_publisher(kind, topic, qos)
    client.wait_until(made.get_subscription_count, f"a subscriber to {topic}")
    skip(client, 10)
    return made
