"""The episodes that a run learns from, and what its model keeps of them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import Card
from physeval_model.recordings.episode import find_episodes, read_episode, read_info, read_sources
from physeval_model.recordings.fingerprint import fingerprints
from physeval_model.recordings.robots import check_joints, load_robot, shows_servo
from physeval_model.robot.robot import Robot
from physeval_model.robot.servo_fit import Run, ServoFit, fit_servo


def training_episodes(data: Path) -> list[Path]:
    found = find_episodes(data)
    if not (episodes := [path for path in found if not read_info(path).held_out]):
        raise InputError(f"All {len(found)} episodes in {data} are held out. Import them with a smaller --held-out.")
    return episodes


def recordings_among(episodes: Sequence[Path]) -> list[Path]:
    return [path for path in episodes if read_info(path).footage is not None]


class Findings(NamedTuple):
    """What a model's card keeps of its episodes."""

    rate_hz: float
    servos: dict[Robot, ServoFit | None]
    """Of each robot that was recorded with its commands."""
    recordings: set[str]

    def added_to(self, card: Card) -> Card:
        """A robot's new servo takes the place of its earlier one."""
        kept = (fit for fit in card.servos if not any(map(fit.applies_to, self.servos)))
        return card.model_copy(
            update={
                "config": card.config.model_copy(update={"rate_hz": self.rate_hz}),
                "servos": (*filter(None, self.servos.values()), *kept),
                "recordings": tuple(sorted(self.recordings.union(card.recordings))),
            }
        )


def findings_in(episodes: Sequence[Path]) -> Findings:
    rates = {load_robot(profile).profile.rate_hz for profile in {read_sources(path)[0] for path in episodes}}
    if len(rates) > 1:
        raise InputError(f"A model learns one camera rate, and these episodes are at {sorted(rates)} Hz.")
    runs, recordings = defaultdict[Robot, list[Run]](list), set[str]()
    for path in recordings_among(episodes):
        episode, robot = read_episode(path), load_robot(read_sources(path)[0])
        check_joints(robot, episode, path)
        if shows_servo(robot, episode):
            runs[robot].append((episode.commands, episode.joints))
        recordings |= fingerprints(episode)
    return Findings(rates.pop(), {robot: fit_servo(robot, own) for robot, own in runs.items()}, recordings)
