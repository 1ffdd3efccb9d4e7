"""Keeping a policy's command in the worker's private domain, where no real robot hears it."""

import contextlib
import os
from collections.abc import Mapping

import psutil

from physeval_model.errors import InputError
from physeval_model.evaluation.study.commands import CONFINING
from physeval_model.evaluation.study.shell import Shell
from physeval_ros.discovery import PEERS
from physeval_ros.process import WAYS_OUT


def confined(environment: Mapping[str, str]) -> dict[str, str]:
    """Call it inside `private_domain()`."""
    kept = {name: value for name, value in environment.items() if name not in (*WAYS_OUT, *CONFINING)}
    # Fast DDS would read a file of peers from the working directory.
    return kept | _confining() | {"SKIP_DEFAULT_XML_FILE": "1"}


def check_confined(shell: Shell) -> None:
    """A script that is written for the robot often sets the robot's domain. Call this often."""
    wanted = _confining() | dict.fromkeys(PEERS, "")
    for process in shell.processes():
        with contextlib.suppress(psutil.Error):
            environment = process.environ()
            # A helper that was given an empty environment cannot use ROS.
            if environment.keys().isdisjoint(("AMENT_PREFIX_PATH", *wanted)):
                continue
            for name, value in wanted.items():
                if (found := environment.get(name, "")) != value:
                    shell.kill()
                    raise InputError(
                        f"The policy was ended, for its command changed {name} to '{found}', and a real robot might "
                        "hear it. Take that setting out of its scripts."
                    )


def _confining() -> dict[str, str]:
    return {name: os.environ[name] for name in CONFINING if os.environ.get(name, "0") != "0"}
