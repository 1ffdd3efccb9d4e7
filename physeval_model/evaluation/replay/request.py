"""What a user asks to have checked, with its names resolved before anything runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from physeval_model.errors import InputError
from physeval_model.evaluation.replay.choosing import held_out, subjects_of
from physeval_model.evaluation.study.entrants import Entrant
from physeval_model.evaluation.study.file import PolicyEntry, StudyFile, TaskEntry
from physeval_model.evaluation.study.jobs import Setting, Subject
from physeval_model.evaluation.study.names import Names
from physeval_model.evaluation.study.outside import find_any_entrant
from physeval_model.evaluation.study.plan import read_study
from physeval_model.evaluation.study.pool import local_gpus
from physeval_model.imagination.checkpoint import DEFAULT_MODEL, model_path, read_card
from physeval_model.recordings.episode import read_sources
from physeval_model.robot.digest import profile_digest
from physeval_model.robot.robot import Robot


@dataclass(frozen=True)
class Request:
    episodes_from: Path
    model: str | None = None
    profile: str | None = None
    """By default the study's, or else the episodes' own."""
    study: str | None = None
    """It gives the model, the profile, tasks with their judges, and policies."""
    tasks: Sequence[str] = ()
    judge: Path | None = None
    policy: str | None = None
    checkpoint: Path | None = None
    episodes: int | None = None
    pictured: int = 20
    """This and `episodes` are the most of each task."""
    seed: int = 0
    out: Path | None = None
    videos: bool = True
    workers: int | None = None


@dataclass(frozen=True)
class Resolved:
    robot: Robot
    model: str
    setting: Setting
    device: str
    workers: int | None
    paths: dict[str, Path]
    subjects: dict[str, Subject]
    learned_from: list[str]
    """The held-out episodes that the model was trained on all the same."""
    policy: Entrant | None


def resolve(request: Request) -> Resolved:
    study = Names(*read_study(request.study)) if request.study else None
    model = model_path(request.model or (study.model if study else DEFAULT_MODEL))
    card = read_card(model)
    paths, learned_from = held_out(request.episodes_from, set(card.recordings))
    profile = request.profile or (study and study.profile)
    robot = Robot(profile) if profile else _own_robot(paths.values())
    stated = [study.subject(name, robot) for name in study.file.tasks] if study else []
    subjects = subjects_of(paths, stated, request.tasks, request.judge, request.episodes_from)
    names = _with_policy(request, study, subjects.values())
    file, setting = names.file, names.setting_for(robot, model)
    policy = find_any_entrant(request.policy, file, names.folder, robot) if request.policy else None
    # Every worker would put its own copy of a large model on the one GPU.
    large = card.config.network.large
    device, workers = "cuda" if large and local_gpus(1, None)[0] else "cpu", request.workers or (1 if large else None)
    name = request.model or file.model
    return Resolved(robot, name, setting, device, workers, paths, subjects, learned_from, policy)


def _own_robot(paths: Iterable[Path]) -> Robot:
    first, *others = map(Robot, dict.fromkeys(read_sources(path)[0] for path in paths))
    for other in others:
        if profile_digest(other) != profile_digest(first):
            raise InputError(
                f"The episodes have different profiles, {first.profile_path} and {other.profile_path}. "
                "Check each folder by itself, or give --profile."
            )
    return first


def _with_policy(request: Request, study: Names | None, subjects: Iterable[Subject]) -> Names:
    """The study, or one that stands for the options."""
    if request.checkpoint and (study or not request.policy):
        raise InputError("--checkpoint goes with --policy, and without --study, which names its own.")
    if study is None:
        entry = PolicyEntry(checkpoint=str(request.checkpoint) if request.checkpoint else None)
        tasks = {subject.task.name: TaskEntry() for subject in subjects}
        return Names(StudyFile.model_construct(tasks=tasks, policies={request.policy or "": entry}), Path.cwd())
    if request.policy and request.policy not in study.file.policies:
        raise InputError(f"The study has no policy '{request.policy}'. Its policies: {', '.join(study.file.policies)}.")
    if request.policy and study.file.policies[request.policy].ros:
        raise InputError(
            f"Policy '{request.policy}' is a ROS command line, which cannot be shown single moments. "
            "Give a policy that is a `call` or an `openpi` server."
        )
    return study
