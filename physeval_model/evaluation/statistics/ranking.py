"""Policies in order, on one task or over several, and which of them to take to the robot."""

from collections.abc import Sequence

import numpy as np

from physeval_model.evaluation.statistics.comparisons import compare_all
from physeval_model.evaluation.statistics.figures import Comparison, Estimate, Ranking, Standing
from physeval_model.evaluation.statistics.intervals import ByTask, Sample, corrected, macro_mean
from physeval_model.evaluation.statistics.results import Results, differences, values
from physeval_model.evaluation.statistics.wording import listed


def rank(imagined: Results, hardware: Results, tasks: Sequence[str]) -> Ranking:
    unranked = [_standing(imagined, hardware, tasks, policy) for policy in imagined.policies]
    unranked.sort(key=lambda one: (-one.rate.value if one.rate else 1, one.policy))
    rates = [one.rate.value for one in unranked if one.rate]
    standings = [
        one.model_copy(update={"rank": rates.index(one.rate.value) + 1}) if one.rate else one for one in unranked
    ]
    comparisons = compare_all(imagined, tasks, standings)
    winner, verdict = _verdict(standings, comparisons)
    shortlist, advice = _shortlist(standings, comparisons)
    return Ranking(
        standings=standings, comparisons=comparisons, winner=winner, verdict=verdict, shortlist=shortlist, advice=advice
    )


def _standing(imagined: Results, hardware: Results, tasks: Sequence[str], policy: str) -> Standing:
    judged = [imagined.judged(task, policy) for task in tasks]
    episodes, attempted = sum(map(len, judged)), sum(len(imagined.group(task, policy)) for task in tasks)
    rates = [values(imagined.rates(task, policy)) for task in tasks]
    scores = [np.array([outcome.score for outcome in own if outcome.score is not None]) for own in judged]
    sides = [(hardware.rates(task, policy), imagined.rates(task, policy)) for task in tasks]
    tried = [np.array([real[start] for start in real if start in predicted]) for real, predicted in sides]
    return Standing(
        policy=policy,
        rank=None,
        rate=_rate(rates),
        score=macro_mean(scores) if _complete(scores) else None,
        episodes=episodes,
        successes=sum(bool(outcome.success) for own in judged for outcome in own),
        errors=attempted - episodes,
        missing=sum(map(imagined.planned, tasks)) - attempted,
        at_worst=macro_mean([imagined.filled(task, policy, False) for task in tasks]),
        at_best=macro_mean([imagined.filled(task, policy, True) for task in tasks]),
        hardware_episodes=sum(len(hardware.judged(task, policy)) for task in tasks),
        hardware=_rate([values(real) for real, _ in sides]),
        corrected=corrected(rates, tried, [differences(*both) for both in sides]) if _complete(tried) else None,
    )


def _complete(by_task: ByTask) -> bool:
    """A mean that skipped a task would favour the policy that crashed on the hardest."""
    return all(map(len, by_task))


def _rate(by_task: ByTask) -> Estimate | None:
    return Sample.of(by_task).estimate() if _complete(by_task) else None


def _verdict(standings: Sequence[Standing], comparisons: Sequence[Comparison]) -> tuple[str | None, str]:
    if not any(one.episodes for one in standings):
        return None, "No winner: no episode has a verdict."
    leader = standings[0].policy
    if len(standings) == 1:
        return None, f"No winner: {leader} is the only policy."
    own = [pair for pair in comparisons if leader in (pair.first, pair.second)]
    if unsettled := [pair for pair in own if pair.verdict != "ahead" or pair.first != leader]:
        return None, f"No winner: {unsettled[0].sentence}"
    return leader, f"{leader} wins: it is ahead of every other policy."


def _shortlist(standings: Sequence[Standing], comparisons: Sequence[Comparison]) -> tuple[list[str], str]:
    beaten = {pair.second for pair in comparisons if pair.verdict == "ahead"}
    contenders = [one for one in standings if one.policy not in beaten]
    names = [one.policy for one in contenders if one.successes]
    if names:
        advice = f"Take {listed(names)} to the robot."
    elif any(one.episodes for one in standings):
        advice = "No policy succeeded in any episode, so none is worth taking to the robot on this evidence."
    else:
        return [], "There is no evidence on which policy to take to the robot."
    if behind := [one.policy for one in standings if one.policy in beaten]:
        advice += f" Clearly behind: {listed(behind)}."
    if names and (fruitless := [one.policy for one in contenders if one.episodes and not one.successes]):
        advice += f" Never succeeded: {listed(fruitless)}."
    if unknown := [one.policy for one in contenders if not one.episodes]:
        advice += f" Without any verdict, so not ruled out: {listed(unknown)}."
    return names, advice
