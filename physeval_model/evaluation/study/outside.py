"""Policies that are more than a call: ROS command lines, openpi's client, and whatever has a server."""

import json
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from physeval_model.digests import digest
from physeval_model.errors import InputError
from physeval_model.evaluation.study.adapters import ros_adapter
from physeval_model.evaluation.study.entrants import OPENPI, Entrant, content_of, find_checkpoint, find_entrant
from physeval_model.evaluation.study.file import PolicyEntry, StudyFile
from physeval_model.robot.robot import Robot


def find_any_entrant(name: str, file: StudyFile, folder: Path, robot: Robot) -> Entrant:
    """None of the policy's code is run."""
    entry = file.policies[name]
    if not (entry.server or entry.ros or entry.openpi):
        return find_entrant(name, entry, folder)
    url = entry.checkpoint if "://" in (entry.checkpoint or "") else None
    # The checkpoint is the commands' to load, and a client that is a call is not given it.
    checkpoint = None if url else find_checkpoint(name, entry, folder)
    client = _client(name, entry.model_copy(update={"checkpoint": None}), file, folder, robot)
    named = [path for command in entry.commands for path in command.files(folder)]
    files = (*client.files, *named, *([checkpoint] if checkpoint else []))
    return replace(
        client,
        files=files,
        content=content_of(files),
        server=entry.server,
        ros=entry.ros,
        variables={"CHECKPOINT": url or str(checkpoint)} if entry.checkpoint else {},
        stated=_stated(entry, url),
        wire="" if entry.call else digest(robot.profile.wire.model_dump_json()),
    )


def _client(name: str, entry: PolicyEntry, file: StudyFile, folder: Path, robot: Robot) -> Entrant:
    if entry.ros:
        ros_adapter()
        return Entrant(name, "", "", folder, folder, None, {}, (), "")
    if entry.openpi:
        if find_spec("openpi_client") is None:
            raise InputError(f"Policy '{name}' needs openpi's client, which comes with physeval's `openpi` extra.")
        try:
            entry.openpi.check(robot, list(file.tasks))
        except InputError as error:
            raise InputError(f"Policy '{name}': {error}") from error
        arguments = {"settings": entry.openpi.model_dump()}
        entry = PolicyEntry(call=f"{OPENPI}:OpenpiPolicy", arguments=arguments)
    return find_entrant(name, entry, folder)


def _stated(entry: PolicyEntry, url: str | None) -> str:
    parts = entry.model_dump(include={"call", "ros", "openpi", "server"}, exclude_none=True)
    words = [f"{kind} {json.dumps(part, ensure_ascii=False)}" for kind, part in parts.items()]
    return ", ".join([*words, *([f"from {url}"] if url else [])])
