import subprocess
import sys

import pytest

from physeval_model.errors import InputError
from physeval_model.tasks import TASK_NAMES, read_task


def test_bundled_instructions_name_the_colours_of_their_goals():
    assert {"place", "push", "stack"} <= set(TASK_NAMES)
    for task in map(read_task, TASK_NAMES):
        assert all(colour in task.instruction for colour in task.goal.colours)


def test_an_unknown_task_lists_the_bundled_ones():
    with pytest.raises(InputError, match=r"'juggle'.*place"):
        read_task("juggle")


@pytest.mark.parametrize(
    ("change", "cause"),
    [(("red", "mauve"), "goal.onto.thing"), (("blue", "red"), "both red"), (("0.01", "-1"), "tolerance_m")],
)
def test_a_task_file_is_read_and_checked(tmp_path, change, cause):
    text = "instruction: Go.\ngoal: {thing: red, relation: onto, target: blue, tolerance_m: 0.01}"
    (path := tmp_path / "mine.yaml").write_text(text)
    assert (read_task(path).name, read_task(path).goal.tolerance_m) == ("mine", 0.01)
    path.write_text(text.replace(*change))
    with pytest.raises(InputError, match=cause):
        read_task(path)


def test_tasks_and_the_judge_import_no_mujoco():
    code = "import sys; sys.modules['mujoco'] = None; import physeval_model.evaluation.judge"
    subprocess.run([sys.executable, "-c", code], check=True)
