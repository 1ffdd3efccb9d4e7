import json
import re
import subprocess
import sys

import pytest
import xlsxwriter
from scipy import stats

from physeval_model.evaluation.scores import MOST_POLICIES

HEADER = "task,policy,hardware,predicted\n"
COUNTED = "task,policy,hardware,predicted,episodes\n"
PUBLISHED = {
    "pick_coke_can": (0.9754, 0.0313),
    "move_near": (0.8561, 0.1110),
    "open_drawer": (0.9832, 0.0000),
    "close_drawer": (0.7712, 0.1233),
}


def in_percent(text, sign=""):
    return re.sub(r"\d\.\d+", lambda number: f"{100 * float(number[0]):g}{sign}", text)


FORMS = {
    "plain": lambda text: text.encode(),
    "European": lambda text: text.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-8-sig"),
    "quoted commas": lambda text: re.sub(r"(\d)\.(\d+)", r'"\1,\2"', text).encode(),
    "Unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "percent signs": lambda text: in_percent(text, " %").encode(),
    "0 to 100": lambda text: in_percent(text).encode(),
    "headings": lambda text: in_percent(text).replace(HEADER, "Task, POLICY ,Real (%),Sim success rate\n").encode(),
    "title and total": lambda text: f"Résumé by task\n,,,\n{text}\n,,,\nAverage,,0.5,0.4\n".encode("cp1252"),
    "merged cells": lambda text: re.sub(r"(?m)^\w+(?=,(rt-1|octo))", "", text).encode(),
    "letter case": lambda text: text.replace("move_near,rt-1-x", "Move Near,RT-1-X").encode(),
    "joined": lambda text: text.replace("open_drawer,rt-2-x", HEADER + "open_drawer,rt-2-x").encode(),
}


@pytest.fixture
def compare(physeval, tmp_path):
    def run(content, *options):
        (tmp_path / "scores.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return physeval("compare", tmp_path / "scores.csv", *options)

    return run


@pytest.fixture
def scores(test_data):
    return (test_data / "scores" / "simpler_google_robot.csv").read_text()


def assert_published(printed):
    tasks = json.loads(printed)["tasks"]
    assert {name: (round(task["pearson"], 4), round(task["mmrv"], 4)) for name, task in tasks.items()} == PUBLISHED


@pytest.mark.parametrize("form", FORMS)
def test_simpler_envs_figures_come_from_every_form_of_its_table(compare, scores, form):
    assert_published(compare(FORMS[form](scores), "--json")[1])


def test_a_workbook_is_read_from_the_sheet_that_has_the_table(physeval, scores, tmp_path):
    def compare_sheets(*names):
        with xlsxwriter.Workbook(tmp_path / "scores.xlsx", {"strings_to_numbers": True}) as workbook:
            workbook.add_worksheet("About").write(0, 0, "One row for each task")
            for sheet in map(workbook.add_worksheet, names):
                for row, line in enumerate(scores.splitlines(), 2):
                    sheet.write_row(row, 2, line.split(","))
        return physeval("compare", tmp_path / "scores.xlsx", "--json")[1]

    assert_published(compare_sheets("May"))
    assert re.search("Both .*'May' and .*'June'", compare_sheets("May", "June"))
    (tmp_path / "scores.xlsx").write_text(scores)
    assert "not a workbook" in physeval("compare", tmp_path / "scores.xlsx")[1]


@pytest.mark.parametrize(
    "text",
    [
        COUNTED + "t,a,0.6,0.9,20\nt,b,0.5,0.7,20\nt,c,0,0.2,20",
        HEADER + "t,a,12/20,18/20\nt,b,10/20,14/20\nt,c,0/20,4/20",
    ],
)
def test_counts_give_intervals_and_a_shortlist(compare, text):
    figures = json.loads(compare(text, "--json")[1])
    best = figures["tasks"]["t"]["points"][0]
    assert best["hardware_interval"] == pytest.approx(stats.binomtest(12, 20).proportion_ci())
    assert best["predicted_interval"] == pytest.approx(stats.binomtest(18, 20).proportion_ci())
    assert figures["shortlists"] == {"t": ["a", "b"]}
    assert "a and b are too close to call" in compare(text)[1]


@pytest.mark.parametrize("behind", range(6, 14))
def test_between_two_policies_the_shortlist_is_fishers_test(compare, behind):
    figures = json.loads(compare(HEADER + f"t,a,1,17/20\nt,b,1,{behind}/20", "--json")[1])
    assert (figures["shortlists"]["t"] == ["a"]) == (stats.fisher_exact([[17, 3], [behind, 20 - behind]])[1] <= 0.05)


def test_what_is_undefined_or_left_out_is_said(compare):
    text = HEADER + "t,a,0.1,0.5\nt,b,0.2,0.5\nt,c,n/a,0.7\n"
    figures = json.loads(compare(text, "--json")[1])
    assert (figures["tasks"]["t"]["pearson"], figures["pearson"], figures["pairwise_accuracy"]) == (None, None, 0.5)
    assert re.search(r"undefined.*lack of a rate: 1 row, from line 4", compare(text)[1], re.DOTALL)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "It is empty"),
        (HEADER, "no row with both"),
        ("task,policy,hardware\nt,a,1\n", "line 1 lacks predicted"),
        ("task,policy,hardware,Hardware,predicted\n", "more than one column for hardware"),
        (HEADER + "t,a,0,5,0,4\n", "line 2 has 6 values.*semicolons"),
        (HEADER + "t,a,#DIV/0!,1\n", "line 2 gives '#DIV/0!' for hardware"),
        (HEADER + "t,a,1,-0.1\n", "'-0.1' for predicted"),
        (HEADER + "t,a,1,16/15\n", "'16/15' for predicted"),
        (HEADER + "t,a,1,1\nt,A,0,0\n", "line 3 gives 'A' for policy.*earlier line"),
        (HEADER + "t,a\x00,1,1\n", "control character|NUL"),
        (HEADER + "t,a,0.5,1\nt,b,9.07,1\nt,c,0.7,1\n", "line 3 gives '9.07'.*from 0 to 1"),
        (HEADER + "t,a,50,1\nt,b,60,1\nu,a,0.7,1\n", "line 4 gives '0.7'.*other tasks"),
        (HEADER + "t,a,50%,1\nt,b,0.6,1\n", "line 3 gives '0.6'.*share or a percentage"),
        (COUNTED + "t,a,12,1,15\nt,b,3,1,15\n", "percentage or a number of successes"),
        (COUNTED + 't,a,1,1,"1,000"\n', "'1,000' for episodes"),
        (COUNTED + "t,a,1,1,0\n", "'0' for episodes"),
        pytest.param(HEADER + "".join(f"t,{i},1,1\n" for i in range(MOST_POLICIES + 1)), "the limit", id="too many"),
    ],
)
def test_a_fault_or_an_ambiguity_is_named(compare, text, cause):
    status, printed = compare(text)
    assert status == 1
    assert re.search(cause, printed)


def test_it_needs_neither_torch_nor_a_unicode_terminal(tmp_path, monkeypatch):
    (tmp_path / "scores.csv").write_text(HEADER + "gießen,a,1,1\n", "utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-X", "importtime", "-m", "physeval_model", "compare", tmp_path / "scores.csv"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert r"gie\xdfen" in run.stdout
    assert not re.search(r"\| +(torch|numba|scipy\.stats)$", run.stderr, re.MULTILINE)
