"""The episodes that a run learns from, and what its model keeps of them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from physeval_model.codecs.tracks import check_joints, load_robot, shows_servo
from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import Card
from physeval_model.recordings.episode import find_episodes, read_episode, read_info, read_sources
from physeval_model.recordings.fingerprint import fingerprint
from physeval_model.robot.servo_fit import Run, fit_servo


def training_episodes(data: Path) -> list[Path]:
    found = find_episodes(data)
    if not (episodes := [path for path in found if not read_info(path).held_out]):
        raise InputError(f"All {len(found)} episodes in {data} are held out. Import them with a smaller --held-out.")
    return episodes


def recordings_among(episodes: Sequence[Path]) -> list[Path]:
    return [path for path in episodes if read_info(path).footage is not None]


def informed(card: Card, episodes: Sequence[Path]) -> Card:
    """With the episodes' rate, the servo of each robot that was recorded, and the recordings' fingerprints."""
    rates = {load_robot(profile).profile.rate_hz for profile in {read_sources(path)[0] for path in episodes}}
    if len(rates) > 1:
        raise InputError(f"A model learns one camera rate, and these episodes are at {sorted(rates)} Hz.")
    runs, fingerprints = defaultdict[str, list[Run]](list), set(card.recordings)
    for path in recordings_among(episodes):
        episode, profile = read_episode(path), read_sources(path)[0]
        check_joints(load_robot(profile), episode, path)
        if shows_servo(load_robot(profile), episode):
            runs[profile].append((episode.commands, episode.joints))
        fingerprints.add(fingerprint(episode))
    fits = [fit for profile, own in runs.items() if (fit := fit_servo(load_robot(profile), own))]
    kept = [fit for fit in card.servos if not any(fit.applies_to(load_robot(profile)) for profile in runs)]
    config = card.config.model_copy(update={"rate_hz": rates.pop()})
    return card.model_copy(update={"config": config, "servos": (*fits, *kept), "recordings": (*sorted(fingerprints),)})
