"""The episodes as the page's script takes them: for each task, a column a start and a row a policy."""

import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.statistics.results import Results
from physeval_model.table_rows import escaped


def grids(
    instructions: Mapping[str, str], policies: Sequence[str], imagined: Results, hardware: Results
) -> dict[str, Any]:
    tasks = [
        {
            "name": task,
            "instruction": instructions.get(task, ""),
            "policies": policies,
            "columns": _columns(task, policies, imagined, hardware),
        }
        for task in imagined.tasks
    ]
    starts = (start for task in imagined.tasks for policy in policies for start, _ in imagined.group(task, policy))
    names = sorted({*imagined.tasks, *policies, *starts})
    return {"tasks": tasks, "cells": [(name, escaped(name)) for name in names]}


def _columns(task: str, policies: Sequence[str], imagined: Results, hardware: Results) -> list[dict[str, Any]]:
    rows = [(imagined.group(task, policy), hardware.group(task, policy)) for policy in policies]
    keys = sorted({key for row, _ in rows for key in row}, key=lambda key: (_naturally(key[0]), key))
    repeated = any(repeat for _, repeat in keys)
    return [
        {
            "start": key[0],
            "repeat": key[1],
            "name": f"{key[0]} #{key[1]}" if repeated else key[0],
            "episodes": [_episode(row[key], trials.get(key)) if key in row else None for row, trials in rows],
        }
        for key in keys
    ]


def _naturally(name: str) -> str:
    """So that start_2 comes before start_10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _episode(outcome: Outcome, trial: Outcome | None) -> dict[str, Any]:
    overruled = outcome.judge == "label" and outcome.reason
    return _shown(outcome) | {
        "reason": f"The judge had said: {outcome.reason}" if overruled else outcome.reason,
        "hardware": trial and _shown(trial),
        "open_to_labels": outcome.success is not None or outcome.awaits_label,
        # A label that a browser has kept must not pass to another episode of the same names.
        "digest": zlib.crc32(outcome.model_dump_json().encode()),
    }


def _shown(outcome: Outcome) -> dict[str, Any]:
    video = outcome.video and f"./{quote(outcome.video)}"
    return outcome.model_dump(include={"success", "score", "reason", "judge", "steps"}) | {"video": video}
