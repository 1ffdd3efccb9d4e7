import json

import numpy as np
import pytest
from scipy import stats

from physeval_model.errors import InputError
from physeval_model.evaluation.outcome import NOT_JUDGED, Outcome
from physeval_model.evaluation.statistics.comparisons import holm, sign_test
from physeval_model.evaluation.statistics.summary import Summary, as_text, summarise


def episodes(task="place", repeat=0, **policies):
    """A letter for each start: 1 is a success, 0 a failure, e an error, and a space was not run."""
    return [
        Outcome(task=task, policy=policy, start=str(start), repeat=repeat, success={"1": True, "0": False}.get(letter))
        for policy, letters in policies.items()
        for start, letter in enumerate(letters)
        if letter != " "
    ]


def test_tasks_weigh_alike_and_errors_are_not_failures():
    summary = summarise(episodes(a="1e") + episodes("stack", a="1000000000"))
    (one,) = summary.overall.standings
    assert (one.rate.value, one.episodes, one.errors, one.at_worst, one.at_best) == (0.55, 11, 1, 0.3, 0.55)
    assert summary.overall.winner is None


def test_four_pairs_that_agree_are_not_certainty():
    agreement = summarise(episodes(a="1010"), episodes(a="1010")).fidelity.episodes.agreement
    assert (agreement.value, agreement.low) == pytest.approx((1, stats.binomtest(4, 4).proportion_ci().low))


def test_an_episode_that_awaits_a_label_is_not_called_a_crash():
    notes = summarise([one.model_copy(update={"reason": NOT_JUDGED}) for one in episodes(a="1e")]).notes
    assert notes == ["Listed as errors until labelled in the report: 1 episode with no judge."]


def test_repeats_that_all_end_alike_add_no_certainty():
    once, often = (
        summarise([o for repeat in range(repeats) for o in episodes(repeat=repeat, a="11110", b="10000")]).overall
        for repeats in (1, 20)
    )
    assert [one.rate for one in often.standings] == [one.rate for one in once.standings]
    assert often.comparisons[0].p_value == once.comparisons[0].p_value
    assert often.comparisons[0].more_episodes == pytest.approx(20 * once.comparisons[0].more_episodes, rel=0.1)


@pytest.mark.parametrize(("wins", "losses"), [(5, 0), (6, 0), (9, 2), (20, 7), (3, 3)])
def test_a_pair_gets_mcnemars_exact_test(wins, losses):
    ranking = summarise(episodes(b="0" * wins + "1" * losses + "110", a="1" * wins + "0" * losses + "110")).overall
    (pair,), p_value = ranking.comparisons, stats.binomtest(wins, wins + losses).pvalue
    assert pair.p_value == pytest.approx(p_value)
    assert pair.difference.value == pytest.approx((wins - losses) / (wins + losses + 3))
    if p_value < 0.05:
        assert (ranking.winner, ranking.shortlist, pair.more_episodes) == ("a", ["a"], None)
    else:
        assert (ranking.winner, ranking.shortlist) == (None, ["a", "b"])
        assert "too close to call" in ranking.verdict
        assert f"about {pair.more_episodes:,} more episodes" in ranking.verdict


def test_fractional_gaps_get_no_smaller_a_p_value_than_by_permutation():
    gaps = np.array([0.2, 0.4, 1, -0.2, 0.6, 0, 0.8, -0.4, 0.2, 0.6, 0.4, 0.2])
    exact = stats.permutation_test([gaps], np.mean, permutation_type="samples").pvalue
    assert exact <= sign_test([gaps]) < 3 * exact


def test_holm_steps_down():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_a_lead_that_suffices_among_two_does_not_among_six():
    assert summarise(episodes(a="1" * 7, b="0" * 7)).overall.winner == "a"
    assert summarise(episodes(a="1" * 7, **dict.fromkeys("bcdef", "0" * 7))).overall.winner is None


def test_equal_policies_seldom_have_a_winner_or_lose_their_place():
    random = np.random.default_rng(0)
    rankings = [
        summarise(episodes(**{name: random.choice(["0", "1"], 30) for name in "abcd"})).overall for _ in range(200)
    ]
    assert np.mean([ranking.winner is not None for ranking in rankings]) <= 0.01
    assert np.mean([len(ranking.shortlist) < 4 for ranking in rankings]) <= 0.05


def test_the_episodes_asked_for_do_settle_it():
    (pair,) = summarise(episodes(a="1" * 9 + "0" * 3 + "1" * 18, b="0" * 9 + "1" * 21)).overall.comparisons
    gaps = np.random.default_rng(0).choice([1.0, -1, 0], (1000, 30 + pair.more_episodes), p=[0.3, 0.1, 0.6])
    assert 0.75 < np.mean([sign_test([row]) <= 0.05 for row in gaps]) < 0.9


@pytest.mark.parametrize("excluded", ["e", " "])
@pytest.mark.parametrize(("count", "winner"), [(9, "a"), (10, None), (11, None)])
def test_no_winner_is_named_if_excluded_episodes_could_undo_the_lead(excluded, count, winner):
    ranking = summarise(episodes(a="1" * 10 + excluded * count, b="0" * 10 + "1" * count)).overall
    assert ranking.winner == winner
    assert ("could reverse the order" in ranking.verdict) == (winner is None)
    assert ("b" in ranking.shortlist) == (winner is None)


def test_a_policy_that_always_crashed_is_neither_last_nor_beaten():
    ranking = summarise(episodes(crashed="e" * 20, a="1" * 19 + "0", b="0" * 20)).overall
    assert [(one.policy, one.rank) for one in ranking.standings] == [("a", 1), ("b", 2), ("crashed", None)]
    assert (ranking.winner, ranking.shortlist) == (None, ["a"])
    assert "not ruled out: crashed" in ranking.advice


def test_crashing_on_the_hard_task_earns_no_rate():
    summary = summarise(episodes(a="11", b="11") + episodes("pour", a="ee", b="01"))
    assert [(one.policy, one.rate is None) for one in summary.overall.standings] == [("b", False), ("a", True)]
    assert "a has no verdict on pour" in as_text(summary)


def test_hardware_corrects_the_rate_and_tells_the_two_faults_apart():
    imagined = episodes(a="1111111100", b="0011") + episodes("stack", a="11", b="00")
    summary = summarise(imagined, episodes(a="1100", b="10  1") + episodes("stack", a="11", b="00"))
    one = summary.tasks["place"].standings[0]
    assert (one.rate.value, one.hardware.value, one.corrected.value) == (0.8, 0.5, 0.3)
    assert summary.overall.standings[0].corrected.value == 0.65
    pairs = summary.fidelity.episodes
    assert (pairs.pairs, pairs.false_successes, pairs.false_failures) == (10, 2, 1)
    assert (pairs.agreement.value, pairs.majority) == (0.75, 0.5)
    assert [(point.predicted, point.hardware) for point in summary.fidelity.tasks["place"].points] == [
        (1, 0.5),
        (0, 0.5),
    ]
    assert "1 hardware trial with no imagined verdict" in summary.notes[0]


def test_the_score_is_macro_averaged_and_no_figure_depends_on_the_order_of_episodes():
    random = np.random.default_rng(0)
    outcomes = episodes(a="1101001", b="0110011") + episodes("stack", a="110", b="010")
    outcomes = [outcome.model_copy(update={"score": 100 * random.random()}) for outcome in outcomes]
    scores = [outcome.score for outcome in outcomes]
    hardware = episodes(a="1001", b="0111") + episodes("stack", a="11", b="00")
    summary = summarise(outcomes, hardware)
    assert summary.score.value == pytest.approx((np.mean(scores[:14]) + np.mean(scores[14:])) / 2)
    other = summarise(outcomes[::-1], hardware[::-1])
    assert (other.score, other.tasks, other.fidelity) == (summary.score, summary.tasks, summary.fidelity)


@pytest.mark.parametrize("policies", [{"a": "ee", "b": "ee"}, {"a": "10"}, {"a": "00", "b": "00"}])
def test_undefined_figures_are_null_in_json_and_named_in_text(policies):
    summary = summarise(episodes(**policies), episodes(**policies))
    assert Summary(**json.loads(json.dumps(summary.model_dump(), allow_nan=False))) == summary
    assert summary.fidelity is None or summary.fidelity.pearson is None
    assert summary.overall.winner is None
    assert summary.overall.shortlist == (["a"] if len(policies) == 1 else [])
    assert "undefined" in as_text(summary)


def test_an_episode_cannot_count_twice():
    with pytest.raises(InputError, match="two outcomes for task 'place', start '0'"):
        summarise(episodes(a="1") * 2)
