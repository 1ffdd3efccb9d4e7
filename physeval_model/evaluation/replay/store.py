"""Each model's last check with each profile. It is kept for the user, since a bundled model's folder is not theirs."""

from pathlib import Path

from pydantic import ValidationError

from physeval_model.evaluation.statistics.checks import Check
from physeval_model.evaluation.study.turn import say
from physeval_model.robot.digest import profile_digest
from physeval_model.robot.robot import Robot
from physeval_model.user_folder import home
from physeval_model.whole_files import whole_file

RESULT_FILE = "validation.json"


def check_folder(model_digest: str, robot: Robot) -> Path:
    name = f"{model_digest[:16]}-{profile_digest(robot)[:16]}"
    return home() / "checks" / name


def write_check(check: Check, folder: Path) -> None:
    with whole_file(folder / RESULT_FILE, shared=True) as partial:
        partial.write_text(check.model_dump_json(indent=1), "utf-8")


def last_check(model_digest: str, robot: Robot) -> Check | None:
    path = check_folder(model_digest, robot) / RESULT_FILE
    try:
        return Check.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValidationError):
        say(f"This version of PhysEval cannot read {path}, so the model counts as not checked.")
        return None
