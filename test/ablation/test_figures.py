import pytest

from physeval_model.ablation.figures import Ablation, evaluators, headline
from physeval_model.ablation.text import as_text
from physeval_model.evaluation.outcome import Outcome

TRUTH = "1" * 25 + "0" * 15


def outcomes(verdicts, task="a"):
    """One character for each start: 1, 0, or e for an error."""
    successes = [{"1": True, "0": False}.get(verdict) for verdict in verdicts]
    return [
        Outcome(task=task, policy="p", start=str(start), success=won, score=None if won is None else 20 + 80 * won)
        for start, won in enumerate(successes)
    ]


@pytest.fixture(scope="module")
def found():
    played = {
        "good": "0" * 4 + TRUTH[4:],
        "alike": TRUTH[:36] + "1" * 4,
        "blind": "0" * 40,
        "hopeful": "1" * 38 + "ee",
        "broken": "e" * 40,
    }
    versus = {"alike": "good", "blind": "good", "hopeful": "blind", "broken": "good"}
    return evaluators({name: outcomes(verdicts) for name, verdicts in played.items()}, outcomes(TRUTH), versus)


def test_figures_match_a_count_by_hand(found):
    assert {name: own.episodes.agreement.value for name, own in found.items()} == pytest.approx(
        {"good": 36 / 40, "alike": 36 / 40, "blind": 15 / 40, "hopeful": 25 / 38}
    )
    assert found["good"].score.value == found["good"].tasks["a"].score.value == 20 + 80 * 21 / 40
    assert (found["hopeful"].errors, found["hopeful"].episodes.pairs) == (2, 38)
    assert found["blind"].difference.points.value == -21 / 40
    assert found["hopeful"].difference.points.value == pytest.approx(12 / 38)


def test_nothing_is_claimed_between_models_that_do_not_beat_a_constant_answer(found):
    assert [own.beats_constant for own in found.values()] == [True, True, False, False]
    verdicts = [own.difference and own.difference.verdict for own in found.values()]
    assert verdicts == [None, "no difference shown", "worse", "too small to tell"]


def test_the_constant_answer_is_each_tasks_own():
    twin = outcomes("1" * 30) + outcomes("0" * 30, "b")
    assert not evaluators({"exact": twin}, twin, {})["exact"].beats_constant


def test_the_headline_is_against_the_better_baseline(found):
    assert headline(found, "good", ["blind", "missing"]) is None
    best = headline(found, "good", ["blind", "hopeful"])
    assert (best.baseline, best.error_ratio) == ("hopeful", pytest.approx((4 / 40) / (13 / 38)))
    text = as_text(
        Ablation(seed=0, finished=True, learning_rates={}, evaluators=found, long={}, leaks={}, headline=best)
    )
    assert "good makes 0.29 of the errors of hopeful" in text and "too small to tell." in text
