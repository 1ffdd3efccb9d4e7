"""What the statistics say, ready for JSON. Rates run from 0 to 1, scores to 100, and what is undefined is None."""

from typing import Literal

from physeval_model.evaluation.statistics.checks import UNCHECKED, Check, Figures, LeftOut


class Estimate(Figures):
    """With its 95% interval."""

    value: float
    low: float
    high: float


class Standing(Figures):
    policy: str
    rank: int | None
    """From 1. Equal rates share a rank."""
    rate: Estimate | None
    score: float | None
    episodes: int
    """Those with a verdict."""
    successes: int
    errors: int
    missing: int
    """Episodes that another policy has and this one lacks."""
    at_worst: float
    at_best: float
    """The rate if every error and missing episode had been a failure, and a success."""
    hardware_episodes: int
    hardware: Estimate | None
    """From the hardware trials alone."""
    corrected: Estimate | None
    """The imagined rate, corrected by the hardware trials that share a start with it."""


class Comparison(Figures):
    first: str
    second: str
    """`first` is the one that leads on the starts that they share."""
    starts: int
    difference: Estimate | None
    p_value: float | None
    """Two-sided, and adjusted for all the pairs of its ranking."""
    verdict: Literal["ahead", "too_close", "reversible", "unmatched"]
    more_episodes: int | None
    """For each of the two policies, when it is too close to call."""
    sentence: str


class Ranking(Figures):
    standings: list[Standing]
    """Best first."""
    comparisons: list[Comparison]
    winner: str | None
    verdict: str
    """A sentence: who won, or why nobody did."""
    shortlist: list[str]
    """The policies that are worth taking to the robot."""
    advice: str
    """The shortlist, as a sentence."""


class Point(Figures):
    """One policy on one task, as the scatter plot shows it."""

    policy: str
    hardware: float
    predicted: float
    hardware_interval: tuple[float, float] | None = None
    predicted_interval: tuple[float, float] | None = None


class Agreement(Figures):
    """Between episodes of the same task, policy, start and repeat."""

    pairs: int
    agreement: Estimate
    majority: float
    """The agreement of a constant answer: on each task, hardware's commoner outcome."""
    false_successes: int
    false_failures: int
    hardware_successes: int
    hardware_failures: int


class TaskFidelity(Figures):
    points: list[Point]
    """The best predicted first."""
    pearson: float | None
    pearson_interval: tuple[float, float] | None
    pairwise_accuracy: float | None
    mmrv: float | None
    bias: float
    """Predicted less hardware."""
    mean_absolute_error: float
    picked: list[str]
    best: list[str]
    """The best predicted, and the best on hardware; several when they tie."""
    regret: float | None
    """How far the worst of `picked` is behind `best` on hardware."""
    hit: bool | None
    near_hit: bool | None
    """Within 5 points."""
    episodes: Agreement | None = None


class Fidelity(Figures):
    tasks: dict[str, TaskFidelity]
    pearson: float | None
    mmrv: float | None
    """Means over the tasks where they are defined."""
    pairwise_accuracy: float | None
    """Pooled over the pairs of all tasks."""
    bias: float
    mean_absolute_error: float
    ranked_tasks: int
    """Those with two policies or more, which `hits` and `near_hits` are out of."""
    hits: int
    near_hits: int
    episodes: Agreement | None = None
    """Macro-averaged. A table of rates has none."""


class RateTable(Fidelity):
    """What a table of rates allows."""

    format: Literal[1] = 1
    overall: list[Point]
    """Means over the tasks, for the policies that have them all."""
    shortlists: dict[str, list[str]]
    """By task, where episodes are counted: the policies that are not clearly behind the best predicted."""
    notes: list[str]


class Summary(Figures):
    format: Literal[1] = 1
    trust: str = UNCHECKED
    """`check` in a few sentences."""
    check: Check | None = None
    """The model's last against recordings, with this profile."""
    left_out: tuple[LeftOut, ...] = ()
    episodes: int
    """Imagined, errors included."""
    errors: int
    unlabelled: int
    """Of those, the episodes that ran to their end and have no judge."""
    score: Estimate | None
    """The judge's mean score, macro-averaged."""
    overall: Ranking
    tasks: dict[str, Ranking]
    fidelity: Fidelity | None
    notes: list[str]
    """What a reader should know before trusting the figures, as sentences."""
