"""With `pytest -s`, the simulations print the figures of docs/statistics.md."""

import functools
import itertools

import numpy as np
import pytest
from scipy import stats

from physeval_model.evaluation.statistics.intervals import Sample, bootstrap, corrected


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (1, 1), (0, 15), (1, 15), (7, 15), (15, 15), (333, 1000)])
def test_single_episodes_get_the_exact_binomial_interval(successes, trials):
    estimate = Sample.of([1.0 * (np.arange(trials) < successes)]).estimate()
    assert (estimate.low, estimate.high) == pytest.approx(stats.binomtest(successes, trials).proportion_ci())


def test_rates_of_repeated_starts_get_the_dirichlet_interval():
    rates = np.array([0, 0.2, 0.2, 0.4, 0.6, 0.6, 0.8, 1, 1, 1])
    drawn = stats.dirichlet(np.ones(11)).rvs(50_000, random_state=0)
    estimate = Sample.of([rates]).estimate()
    assert estimate.low == pytest.approx(np.quantile(drawn @ [*rates, 0], 0.025), abs=0.01)
    assert estimate.high == pytest.approx(np.quantile(drawn @ [*rates, 1], 0.975), abs=0.01)


def test_the_interval_covers_when_starts_differ_and_tasks_have_unequal_sizes():
    random = np.random.default_rng(0)
    means, sizes = [0.5, 0.9, 0.2], [5, 15, 40]

    def study():
        chances = [random.beta(mean, 1 - mean, size) for mean, size in zip(means, sizes, strict=True)]
        return Sample.of([random.binomial(5, chance) / 5 for chance in chances]).estimate()

    coverage = np.mean([covers(study(), np.mean(means)) for _ in range(1000)])
    print(f"repeated starts: {coverage:.1%}")
    assert 0.95 <= coverage < 0.995


def width(estimates):
    return np.mean([estimate.high - estimate.low for estimate in estimates])


@functools.cache
def plain_from_counts(successes, trials):
    return Sample.of_trials(successes / trials, trials).estimate()


@functools.cache
def corrected_from_counts(starts, trials, successes, real_successes, false_successes, false_failures):
    residuals = np.repeat([-1.0, 1, 0], [false_successes, false_failures, trials - false_successes - false_failures])
    return corrected([1.0 * (np.arange(starts) < successes)], [1.0 * (np.arange(trials) < real_successes)], [residuals])


@pytest.mark.parametrize("trials", [5, 10, 20])
def test_the_corrected_interval_covers_with_few_hardware_trials(trials):
    random = np.random.default_rng(trials)
    faults = [(0, 0), (0.05, 0.05), (0.3, 0), (0, 0.3), (0.3, 0.3), (0.7, 0.1)]
    coverages, uncorrected, widths = [], [], []
    for rate, (false_success, false_failure), starts in itertools.product([0.1, 0.5, 0.9], faults, [20, 60]):
        hardware = random.random((4000, starts)) < rate
        imagined = hardware ^ (random.random(hardware.shape) < np.where(hardware, false_failure, false_success))
        wrong = [(a & ~b)[:, :trials].sum(1) for a, b in [(imagined, hardware), (hardware, imagined)]]
        counts = np.transpose([imagined.sum(1), hardware[:, :trials].sum(1), *wrong]).tolist()
        estimates = [corrected_from_counts(starts, trials, *run) for run in counts]
        coverages.append(np.mean([covers(estimate, rate) for estimate in estimates]))
        uncorrected.append(np.mean([covers(plain_from_counts(successes, starts), rate) for successes, *_ in counts]))
        if (rate, false_success, starts) == (0.5, 0.05, 60):
            alone = [plain_from_counts(successes, trials) for successes in hardware[:, :trials].sum(1)]
            widths = [width(estimates), width(alone)]
    print(f"{trials} trials: least {min(coverages):.1%}, mean {np.mean(coverages):.1%}, widths {np.round(widths, 2)}")
    print(f"uncorrected: least {min(uncorrected):.1%}, mean {np.mean(uncorrected):.1%}")
    # With hardware on every start the coverage is 95.9%, which 4,000 runs measure to within about 0.6 points.
    assert min(coverages) >= 0.945
    assert min(uncorrected) < 0.5
    assert widths[0] < widths[1]


def test_the_corrected_interval_covers_over_tasks():
    random = np.random.default_rng(0)
    rates = np.linspace(0.1, 0.9, 8)

    def study():
        hardware = 1.0 * (random.random((8, 60)) < rates[:, None])
        imagined = np.maximum(hardware, random.random((8, 60)) < 0.1)
        return corrected(imagined, hardware[:, :5], (hardware - imagined)[:, :5]), Sample.of(
            list(hardware[:, :5])
        ).estimate()

    estimates, alone = zip(*(study() for _ in range(1000)), strict=True)
    coverage = np.mean([covers(estimate, 0.5) for estimate in estimates])
    print(f"eight tasks: {coverage:.1%}, widths {width(estimates):.2f} and {width(alone):.2f}")
    assert width(estimates) < 0.75 * width(alone)
    assert coverage >= 0.95
    assert np.mean([estimate.value for estimate in estimates]) == pytest.approx(0.5, abs=0.01)


def test_five_agreements_do_not_prove_the_model_right():
    estimate = corrected([1.0 * (np.arange(10_000) < 1000)], [1.0 * (np.arange(5) < 1)], [np.zeros(5)])
    assert estimate.value == 0.1
    assert estimate.high == pytest.approx(0.1 + stats.binomtest(0, 5).proportion_ci().high, abs=0.001)


def test_with_hardware_on_every_start_the_model_adds_nothing():
    imagined, hardware = 1.0 * (np.arange(20) < 17), 1.0 * (np.arange(20) < 8)
    estimate = corrected([imagined], [hardware], [hardware - imagined])
    assert (estimate.low, estimate.high) == pytest.approx(stats.binomtest(8, 20).proportion_ci())


def test_the_bootstrap_resamples_within_tasks():
    random = np.random.default_rng(0)
    tasks = [random.normal(mean, 5, size) for mean, size in [(10, 30), (90, 80)]]
    estimate = bootstrap([task[:, None].tolist() for task in tasks])
    oracle = stats.bootstrap(tasks, lambda a, b, axis: (a.mean(axis) + b.mean(axis)) / 2, method="percentile", rng=0)
    assert estimate.value == pytest.approx((tasks[0].mean() + tasks[1].mean()) / 2)
    assert (estimate.low, estimate.high) == pytest.approx(oracle.confidence_interval, abs=0.1)
    assert bootstrap([np.repeat(task[:, None], 4, 1).tolist() for task in tasks]).low == pytest.approx(estimate.low)
