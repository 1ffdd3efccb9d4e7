"""What people type, and what their names must not become."""

import csv
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from pydantic import BaseModel

from physeval_model.errors import InputError
from physeval_model.evaluation.judges.last_frames import last_frames_folder
from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.report import write_report
from physeval_model.evaluation.scores import read_scores
from physeval_model.evaluation.study.file import StudyFile
from physeval_model.evaluation.study.store import file_name
from physeval_model.evaluation.tables import read_labels
from physeval_model.importing.outcomes import read_outcomes
from physeval_model.recordings.actions import read_actions
from physeval_model.tasks import read_task
from physeval_model.yaml_files import read_yaml

NAMES = ["../../up", "</script><img src=x>{{ 7 * 7 }}", "=1+1", "a;=1+1;", 'b\t"@c', "d\n# e", "f;'-g", "＝h", "```"]


@pytest.fixture
def saved(tmp_path):
    def saved(name, text, encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return saved


@pytest.mark.parametrize(
    "name", ["010000", "20260501_1200", "2026-05-01", "2026-13-45", "12:30", "123e4567", "7", "1e-4", "1234e56", "1.10"]
)
def test_a_checkpoint_keeps_its_spelling(saved, name):
    study = read_yaml(saved("a.yaml", f"tasks: [place]\npolicies:\n  {name}:\n    checkpoint: {name}"), StudyFile)
    assert {key: entry.checkpoint for key, entry in study.policies.items()} == {name: name}


def test_keys_are_names_and_arguments_are_numbers(saved):
    arguments = "{rate: 1e-4, steps: 10_000, shift: -.5, on: yes, tag: '1e-4'}"
    text = f"tasks: [place]\npolicies:\n  1.10: &first {{arguments: {arguments}}}\n  1.1: {{<<: *first}}\n  no:\n---\n"
    policies = read_yaml(saved("a.yaml", text), StudyFile).policies
    assert list(policies) == ["1.10", "1.1", "no"]
    assert policies["1.1"].arguments == {"rate": 1e-4, "steps": 10_000, "shift": -0.5, "on": True, "tag": "1e-4"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("instruction: Gieß ein", "not UTF-8.*line 1"),
        ("instruction: a\n---\ngoal: {}", "goes on after a line `---`"),
        ("instruction:", "valid string, not empty"),
        ("instruction: a\ngoal: {thing: Red, relation: toppled, spare: blue}", "'blue', not 'Red'"),
        ("instruction: !!int a", "this is no int"),
        ("instruction: &a [*a]", "inside its own anchor"),
        (r'instruction: "\UFFFFFFFF"', "no character"),
        (r'instruction: "\ud800"', "no character"),
        (r'instruction: "C:\0"', "no character"),
        ("".join(f"key{n}: 0\n" for n in range(30)), "and 20 more"),
    ],
    ids=lambda value: value[:24],
)
def test_a_fault_in_yaml_is_named(saved, text, cause):
    with pytest.raises(InputError, match=rf"task\.yaml.*{cause}"):
        read_task(saved("task.yaml", text, "cp1252"))


def test_what_pyyaml_writes_is_read_back(saved):
    class Written(BaseModel):
        names: list[str]
        numbers: list[float]
        again: list[float]

    numbers = [1e-05, -1.5e-300, 1e22, 0.1 + 0.2, 2.0, float("inf")]
    content = {"names": ["1e5", "-.5", "1.5e3", "1234567890123e45", "089", "1.10", "on"], "numbers": numbers}
    content["again"] = numbers
    assert dict(read_yaml(saved("a.yaml", yaml.safe_dump(content)), Written)) == content


def test_a_merge_may_override_a_merge(saved):
    text = "a: &a {on: 1, b: 1}\ndeep: {er: &b {<<: *a, b: 2}}\nlast: {<<: *b}"
    assert read_yaml(saved("a.yaml", text), dict)["last"] == {"on": 1, "b": 2}


def test_a_task_is_one_however_its_letters_were_typed(saved):
    spellings = ["café", "cafe\u0301", "Café.", "ｃａｆé"]
    rows = "".join(f"{task},{number},0.5,0.5\n" for number, task in enumerate(spellings))
    scores, notes = read_scores(saved("scores.csv", f"task,policy,hardware,predicted\n{rows}"))
    assert list(scores) == ["café"] and len(notes) == 3
    recordings = {str(n): SimpleNamespace(name=str(n), episode=None, path=Path(str(n))) for n in range(4)}
    rows = "".join(f"{task},{number},yes\n" for number, task in enumerate(spellings))
    labels, notes = read_outcomes(saved("outcomes.csv", f"task,episode,success\n{rows}"), recordings)
    assert {one.task for one in labels.values()} == {"café"} and len(notes) == 3


def test_actions_may_have_remarks_and_a_fence(saved, robot):
    path = saved("a.csv", "```csv\nleft_joint1,Remarks\n0.1,slowly\n0.2,\n```\n")
    assert read_actions(path, robot, robot.home)[:, 0].tolist() == [0.1, 0.2]


def test_names_stay_text_in_a_report_with_any_separator(tmp_path):
    study = [Outcome(task=n, policy=n, start=n, success=False, reason=n, judge="label") for n in NAMES]
    write_report(tmp_path, NAMES[1], {name: name for name in NAMES}, {name: name for name in NAMES}, study, study)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "results.csv", "results.json"]
    assert "<img src=x>" not in (tmp_path / "report.html").read_text("utf-8")
    assert read_labels(tmp_path / "results.csv") == study
    for separator in ",;\t":
        with (tmp_path / "results.csv").open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@＝"))]


@pytest.mark.parametrize("name", [*NAMES, "..", "/", "箱" * 200], ids=lambda name: ascii(name[:8]))
def test_a_name_is_one_plain_part_of_a_path(tmp_path, name):
    folder = last_frames_folder(tmp_path, Outcome(task=name, policy=name, start=name, success=True))
    assert folder.parent.parent == tmp_path
    assert all(re.fullmatch(r"\w[\w-]{0,200}", part, re.ASCII) for part in (folder.name, file_name(name)))
