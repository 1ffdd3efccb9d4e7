"""What `physeval bench-ros` does in a policy's place, and what it notes of the frames."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from physeval_model.errors import InputError
from physeval_model.recordings.bags import open_bag
from physeval_model.robot.profile import Profile
from physeval_model.robot.wire_topics import nanoseconds
from physeval_ros.client import Frame, RobotClient

SWAY_RAD, SWAY_S = 0.1, 3.0
NUDGE_RAD, MOVING_RAD_S = 0.02, 0.05
WARM_UP_FRAMES = 30
GIVE_UP_S = 30.0


class Exercise:
    """All arm joints but one sway. That one is told to turn back at random moments, and is watched until it does."""

    def __init__(self, client: RobotClient, profile: Profile, first: Frame, seconds: float) -> None:
        """It returns once the arms have swayed for a while."""
        self._client, self._period_s, self._seconds = client, 1 / profile.rate_hz, seconds
        arms = {name: position for name, position in first.joints.items() if name not in profile.grippers}
        self._name = next(iter(arms))
        self._middle = arms.pop(self._name)
        if arms:
            # Longer than needed: a chunk plays in the world's time, which the warm-up uses too.
            times_s = np.arange(0, seconds + 60, self._period_s)[:, None]
            rows = [*arms.values()] + SWAY_RAD * np.sin(2 * np.pi * times_s / SWAY_S)
            client.send_chunk(list(arms), rows, self._period_s)
        for _ in range(WARM_UP_FRAMES):
            self._last = client.latest_frame()
        self.stamps_ns, self.new_arrivals_s = [self._last.stamp_ns], [self._last.arrival_s]
        self.latencies_s: list[float] = []

    def run(self) -> None:
        rng = np.random.default_rng(0)
        while not self.latencies_s or self._last.arrival_s < self.new_arrivals_s[0] + self._seconds:
            # Evenly over a stride of two steps.
            time.sleep(rng.uniform(2, 4) * self._period_s)
            self.latencies_s.append(self._nudge((-1) ** len(self.latencies_s)))

    def _nudge(self, direction: int) -> float:
        sent_s = time.monotonic()
        self._client.send_chunk([self._name], [self._middle + direction * NUDGE_RAD], self._period_s)
        while (frame := self._next_frame()).arrival_s < sent_s + GIVE_UP_S:
            speed = direction * frame.state.velocity[frame.state.name.index(self._name)]
            if frame.arrival_s > sent_s and speed > MOVING_RAD_S:
                return frame.arrival_s - sent_s
        rate_hz = len(self.stamps_ns) / (frame.arrival_s - self.new_arrivals_s[0])
        raise InputError(
            f"Joint '{self._name}' had not moved {GIVE_UP_S:g} s after its command. Either it is blocked, "
            f"or the world is too far behind: it gave {rate_hz:.1f} of {1 / self._period_s:g} frames/s."
        )

    def _next_frame(self) -> Frame:
        before, frame = self._last, self._client.next_frame()
        self.stamps_ns.append(frame.stamp_ns)
        if any(not np.array_equal(frame.images[stream].data, image.data) for stream, image in before.images.items()):
            self.new_arrivals_s.append(frame.arrival_s)
        self._last = frame
        return frame


def dropped_frames(received_ns: Sequence[int], bag_path: Path) -> int:
    """Between the first and the last frame received, those that were not both received and recorded whole."""
    with open_bag(bag_path) as bag:
        topics = [name for name, topic in bag.topics.items() if topic.type.endswith("Image")]
        images = Counter(nanoseconds(message.header.stamp) for *_, message in bag.messages(topics))
    sent = {stamp_ns for stamp_ns in (*images, *received_ns) if received_ns[0] <= stamp_ns <= received_ns[-1]}
    return len(sent - {stamp_ns for stamp_ns in received_ns if images[stamp_ns] == len(topics)})
