"""The parts of a study's file that are command lines: a policy's server, and a ROS policy."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, FiniteFloat, StringConstraints, field_validator, model_validator

from physeval_model.evaluation.study.identity import module_files, source_files
from physeval_model.policies.openpi_settings import Names
from physeval_model.robot.section import Section
from physeval_model.user_folder import expanded

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]
Line = Annotated[str, StringConstraints(max_length=500)]

VARIABLES = "CHECKPOINT", "PORT", "HOST", "INSTRUCTION", "TASK", "SEED"
"""Values reach a command through its environment, so that none is ever read as shell code."""
CONFINING = "ROS_DOMAIN_ID", "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY"
SOURCE_SUFFIXES = ".py", ".sh", ".yaml", ".yml"


class CommandEntry(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    command: Words
    ready: Words | None = None
    """What it prints when it is ready."""
    sources: Names = Field(default_factory=list)
    """Files and folders that decide what it does, beyond those that the command names."""

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_command_alone(cls, entry: Any) -> Any:
        return {"command": entry} if isinstance(entry, str) else entry

    @field_validator("command")
    @classmethod
    def _has_no_placeholder(cls, command: str) -> str:
        if found := re.search(rf"(?<!\$)\{{({'|'.join(VARIABLES)})\}}", command, re.IGNORECASE):
            raise ValueError(f'write "${found[1].upper()}" in place of {found[0]}')
        return command

    def uses(self, variable: str) -> bool:
        return bool(re.search(rf"\$\{{?{variable}\b", self.command))

    def files(self, folder: Path) -> Iterator[Path]:
        """The scripts and configurations that it names, with what those import from beside them; and its `sources`."""
        try:
            lexer = shlex.shlex(self.command, posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            words = list(lexer)
        except ValueError:
            # Bash knows more ways to quote.
            words = self.command.split()
        here = folder
        for before, word in pairwise(["", *words]):
            path = here / os.path.expanduser(os.path.expandvars(word.rpartition("=")[2]))
            if before == "cd":
                here = path
            elif before == "-m" and word.replace(".", "_").isidentifier() and module_files(here, word):
                yield from source_files(here, word, here)
            elif path.suffix in SOURCE_SUFFIXES and ">" not in before and os.path.isfile(path):
                yield path
                yield from source_files(path.parent, path.stem, path.parent) if path.suffix == ".py" else ()
        yield from (folder / expanded(name) for name in self.sources)


class ServerEntry(CommandEntry):
    port: Annotated[int, Field(ge=1, le=65_535)] | None = None
    """For a server that cannot be told one."""

    @model_validator(mode="after")
    def _has_a_port(self) -> "ServerEntry":
        if self.port is None and not self.uses("PORT"):
            raise ValueError("pass $PORT to the server in its command, or give the `port` that it listens on")
        return self


class RosEntry(CommandEntry):
    stdin: list[Line] = Field(default_factory=list, max_length=8)
    """Lines that are typed once it is ready."""
    warm_up_s: Annotated[FiniteFloat, Field(ge=0, le=3600)] = 0.0
    """From then until the time limit begins, on the robot's clock."""
    done: Words | None = None
    """What it prints when it has finished."""
    clock: Literal["auto", "wall", "lockstep"] = "auto"
    patience_s: Annotated[FiniteFloat, Field(ge=0, le=600)] | None = None
    observers: Names = Field(default_factory=list)
    """This and the two before it are options of the node."""

    @field_validator("stdin", mode="before")
    @classmethod
    def _may_be_text(cls, lines: Any) -> Any:
        lines = lines.removesuffix("\n").split("\n") if isinstance(lines, str) else lines
        # YAML would turn yes into true, and 010 into 8.
        if not (isinstance(lines, list) and all(isinstance(line, str) for line in lines)):
            raise ValueError('put each line in quotes; "" is Enter alone')
        return lines

    @field_validator("command")
    @classmethod
    def _stays_confined(cls, command: str) -> str:
        if found := re.search(rf"\b({'|'.join(CONFINING)})=", command):
            raise ValueError(f"it sets {found[1]}, which the study sets so that no real robot can hear the policy")
        return command
