"""The policies that a study compares: where each is, and what identifies it."""

import importlib.util
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from physeval_model import policies
from physeval_model.digests import digest
from physeval_model.errors import InputError
from physeval_model.evaluation.study.commands import RosEntry, ServerEntry
from physeval_model.evaluation.study.file import PolicyEntry
from physeval_model.evaluation.study.identity import module_files, path_digest, source_files
from physeval_model.user_folder import expanded

_PLANNER, _LEARNED = f"{policies.__name__}.perceive_and_plan:at_level", f"{policies.__name__}.learned:load_policy"
BUNDLED = {
    **{f"planner-{level}": (_PLANNER, level) for level in ("coarse", "medium", "fine")},
    **{f"learned-{stage}": (_LEARNED, stage) for stage in ("early", "middle", "late")},
}
OPENPI = f"{policies.__name__}.openpi"
CHANGED = "The policy's checkpoint or source is not what it was when this run began."


@dataclass(frozen=True)
class Entrant:
    name: str
    module: str
    attribute: str
    folder: Path
    """Its working directory."""
    root: Path
    """The folder that its module is imported from."""
    checkpoint: Path | None
    arguments: dict[str, Any]
    files: tuple[Path, ...]
    """Its source and its checkpoint."""
    content: str
    """What `files` held when the study began."""
    server: ServerEntry | None = None
    ros: RosEntry | None = None
    variables: dict[str, str] = field(default_factory=dict)
    """For its commands' environment."""
    stated: str = ""
    """How the study runs it, if that is by more than a call."""
    wire: str = ""
    """A hash of the robot's conventions on the wire, if it depends on them."""

    @property
    def identity(self) -> str:
        outside = (self.stated, self.wire) if self.stated else ()
        return digest(self.module, self.attribute, sorted(self.arguments.items()), self.content, *outside)

    @property
    def description(self) -> str:
        path = self.checkpoint or self.variables.get("CHECKPOINT")
        checkpoint = f", checkpoint {Path(path).name}" if path else ""
        return f"{self.stated or f'{self.module}:{self.attribute}'}{checkpoint} ({self.identity[:12]})"

    @property
    def is_bundled(self) -> bool:
        return self.module.startswith(f"{policies.__name__}.") and self.module != OPENPI

    @property
    def plays_alone(self) -> bool:
        """A server has the GPU to itself, and a ROS policy must not be kept waiting."""
        return bool(self.server or self.ros)

    @property
    def is_unknowable(self) -> bool:
        """Nothing says which weights answer at its address."""
        return self.module == OPENPI and not self.server and not self.variables

    def is_unchanged(self) -> bool:
        return all(path.exists() for path in self.files) and content_of(self.files) == self.content


def find_entrant(name: str, entry: PolicyEntry, folder: Path) -> Entrant:
    """None of the policy's code is run."""
    call, arguments = entry.call or name, entry.arguments
    checkpoint = find_checkpoint(name, entry, folder)
    if call in BUNDLED:
        call, level = BUNDLED[call]
        if call == _PLANNER:
            arguments = {"level": level, **arguments}
        elif checkpoint is None:
            from physeval_model.policies.learned import checkpoint_path

            checkpoint = checkpoint_path(level)
    where, _, attribute = call.rpartition(":")
    if not (where and attribute):
        raise InputError(
            f"Policy '{name}': '{call}' is not module:name, file.py:name or a bundled policy ({', '.join(BUNDLED)})."
        )
    root, module = _locate(name, where, folder)
    top = module.partition(".")[0]
    if top == policies.__name__.partition(".")[0]:
        within = Path(policies.__file__).parent
    else:
        # An installed package's neighbours are libraries, but a user's own folder is all part of the policy.
        within = root / top if root.name.endswith("-packages") and (root / top).is_dir() else root
    files = (*source_files(root, module, within), *([checkpoint] if checkpoint else []))
    return Entrant(name, module, attribute, folder, root, checkpoint, arguments, files, content_of(files))


def find_checkpoint(name: str, entry: PolicyEntry, folder: Path) -> Path | None:
    checkpoint = folder / expanded(entry.checkpoint) if entry.checkpoint else None
    if checkpoint is not None and not checkpoint.exists():
        raise InputError(f"Policy '{name}': its checkpoint, {checkpoint}, does not exist.")
    return checkpoint


def content_of(files: tuple[Path, ...]) -> str:
    return digest(*map(path_digest, files))


def _locate(name: str, where: str, folder: Path) -> tuple[Path, str]:
    """The folder to import from, and the module's name."""
    if where.endswith(".py"):
        path = (folder / expanded(where)).resolve()
        if not path.is_file():
            raise InputError(f"Policy '{name}': there is no file {path}.")
        if "." in path.stem:
            raise InputError(f"Policy '{name}': Python cannot import {path}, for its name has a second dot.")
        return path.parent, path.stem
    if not all(part.replace("-", "_").isidentifier() for part in where.split(".")):
        raise InputError(f"Policy '{name}': '{where}' is neither a module's name nor a .py file.")
    if module_files(folder, where):
        return folder, where
    if spec := importlib.util.find_spec(where.partition(".")[0]):
        places = spec.submodule_search_locations or [spec.origin or ""]
        return Path(next(iter(places))).resolve().parent, where
    raise InputError(f"Policy '{name}': module '{where}' is neither in {folder} nor installed.")
