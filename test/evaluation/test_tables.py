import csv

import pytest

from physeval_model.errors import InputError
from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.tables import read_labels, write_outcomes

HEADER = "task,policy,start,success\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return read_labels(tmp_path / "labels.csv")

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (HEADER + "place,a,1,yes\nplace,a,2,no\nplace,a,3,\n", "utf-8"),
        (HEADER + "place,a,1.0,1.0\nplace,a,2.0,0.0\nplace,a,3.0,NaN\n", "utf-8"),
        ("Friday\n\nTask;Checkpoint;Start;Success?\nplace;a;1;WAHR\n;;;\nplace;a;2;Failed\nplace;a;3;error", "utf-16"),
        ('success,start,policy,task,note\nTRUE,1,a,place,"two\nlines"\nfailure,2,a,place\n,3,a,place', "utf-8-sig"),
    ],
)
def test_labels_read_alike_however_they_were_saved(read, text, encoding):
    assert read(text, encoding) == [
        Outcome(task="place", policy="a", start=start, success=success, judge="label")
        for start, success in [("1", True), ("2", False), ("3", None)]
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "place,a,1,maybe\n", "line 2 gives 'maybe' for success"),
        (HEADER + "place,a,1,0.5\n", "line 2 gives '0.5' for success"),
        (HEADER + "place,a,,yes\n", "line 2 has no value for start"),
        (HEADER + "place,a,1,yes\n\nplace,a,1,no\n", "line 4 has the task, policy, start and repeat of line 2"),
        ("task,policy,start,success,score\nplace,a,1,yes,101\n", "'101' for score"),
        ("task,policy,start,success,repeat\nplace,a,1,yes,1.5\n", "'1.5' for repeat"),
        ('task,policy,start,success,note\nplace,a,1,yes,"oh\nplace,a,2,no,\n', "line 2 .* never closed"),
        ("task,policy,success\n", "lacks start"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_name_in_another_encoding_is_not_garbled(read):
    with pytest.raises(InputError, match="not UTF-8"):
        read(HEADER + "gießen,a,1,yes\n", "cp1252")


def test_outcomes_come_back_and_none_is_a_formula(tmp_path):
    names = ["=1+1", "+a", "-b", "@c", "'d", "'=e", "# f", 'g,"h";i', "j\nk", "007", "1.0", "倒す"]
    outcomes = [
        Outcome(task=name, policy=name, start=name, repeat=i, success=success, score=score, reason=name, judge="label")
        for name in names
        for i, (success, score) in enumerate([(True, 99.5), (False, 0), (None, None)])
    ]
    write_outcomes(tmp_path / "results.csv", outcomes)
    assert read_labels(tmp_path / "results.csv") == outcomes
    with (tmp_path / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=+-@"))]
