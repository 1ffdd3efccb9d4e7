import json
import re
from xml.etree import ElementTree

import pytest

from physeval_model.errors import InputError
from physeval_model.evaluation.outcome import Outcome
from physeval_model.evaluation.report import scatter_svg, write_report
from physeval_model.evaluation.report.reasons import commonest
from physeval_model.evaluation.statistics.summary import Summary, summarise
from physeval_model.evaluation.tables import read_labels


def outcomes(task, successes, **more):
    return [
        Outcome(task=task, policy=policy, start=str(start), success=start < count, **more)
        for policy, count in successes.items()
        for start in range(20)
    ]


def answer(folder):
    section = re.search('<section id="answer".*?</section>', (folder / "report.html").read_text("utf-8"), re.DOTALL)
    return " ".join(re.sub("<.*?>", "", section[0]).split())


def test_json_and_csv_hold_the_study(tmp_path):
    imagined, hardware = outcomes("place", {"a": 18, "b": 4}), outcomes("place", {"a": 15, "b": 5})
    summary = write_report(tmp_path, "Study", {"Model": "mini"}, {}, imagined, hardware)
    stored = json.loads((tmp_path / "results.json").read_text("utf-8"))
    assert (stored["format"], stored["about"]) == (1, {"Model": "mini"})
    assert Summary.model_validate(stored["summary"]) == summary == summarise(imagined, hardware)
    assert [Outcome.model_validate(one) for one in stored["imagined"] + stored["hardware"]] == imagined + hardware
    assert [one.success for one in read_labels(tmp_path / "results.csv")] == [one.success for one in imagined]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "results.csv", "results.json"]


@pytest.mark.parametrize(
    ("successes", "trials", "judge", "said", "unsaid"),
    [
        ({"a": 18, "b": 4}, {}, "label", ["Take a to", "90.0%", "70.0 points", "No episode was checked"], "twin"),
        ({"a": 11, "b": 10}, {}, "label", ["Take a and b to", "too close to call", "more episodes"], "luck explains"),
        ({"a": 0, "b": 0}, {}, "label", ["No policy succeeded"], "Take"),
        ({"a": 7}, {"a": 7}, "truth", ["only policy", "agree with the twin on 100.0%", "no real robot"], "did better"),
        ({"a": 18, "b": 4}, {"a": 5, "b": 10}, "label", ["On hardware, b did better: 50.0%"], "twin"),
        ({"a": 18, "b": 4}, {"b": 10}, "label", ["Take a to"], "did better"),
    ],
)
def test_the_answer_says_how_sure_it_is(tmp_path, successes, trials, judge, said, unsaid):
    write_report(tmp_path, "", {}, {}, outcomes("place", successes), outcomes("place", trials, judge=judge))
    assert [words for words in said if words not in answer(tmp_path)] == []
    assert unsaid not in answer(tmp_path)
    assert ("<svg" in (tmp_path / "report.html").read_text("utf-8")) == bool(trials)


def test_a_study_of_errors_alone_has_a_report(tmp_path):
    crashed = [Outcome(task=task, policy="a", start="0", success=None, reason="KeyError: 'x'") for task in "pq"]
    write_report(tmp_path, "", {}, {}, crashed, outcomes("p", {"a": 3}))
    assert "no evidence" in answer(tmp_path)
    assert "<b>2×</b> <span>KeyError: &#39;x&#39;" in (tmp_path / "report.html").read_text("utf-8")


def test_refuses_no_episodes_and_a_folder_that_is_a_file(tmp_path):
    with pytest.raises(InputError, match="no episodes"):
        write_report(tmp_path, "", {}, {}, [])
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match="taken"):
        write_report(tmp_path / "taken", "", {}, {}, outcomes("place", {"a": 1}))


def test_scatter_is_a_whole_file_with_hardware_across_and_imagined_up():
    odd = "<b>&\x1b"
    imagined = outcomes("place", {odd: 20, "b": 5}) + outcomes("push", {odd: 9, "b": 3})
    hardware = outcomes("place", {odd: 10, "b": 0}) + outcomes("push", {odd: 4, "b": 4})
    place, push = ElementTree.fromstring(scatter_svg(summarise(imagined, hardware).fidelity)).findall(
        "*[@class='panel']"
    )
    points = [(point.get("transform"), point[0].text) for point in place.findall("*[@class='point']")]
    assert points == [
        ("translate(95.0 0.0) scale(1.0)", "<b>&\ufffd: 100.0% imagined, 50.0% on hardware"),
        ("translate(0.0 142.5) scale(1.0)", "b: 25.0% imagined, 0.0% on hardware"),
    ]
    assert "r = 1.000" in place.itertext()
    assert "r undefined" in push.itertext()


def test_reasons_that_differ_only_in_numbers_count_as_one():
    far = [f"It is {cm} cm away; the goal allows 4.0." for cm in (12.5, 9.0, 10)]
    assert commonest(["No joint1.", *far, "No joint2."]) == [
        ("It is 9.0–12.5 cm away; the goal allows 4.0.", 3),
        ("No joint1.", 1),
        ("No joint2.", 1),
    ]
