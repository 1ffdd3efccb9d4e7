import numpy as np
import pytest
from scipy import stats

from physeval_model.evaluation.statistics.fidelity import over_tasks, task_fidelity
from physeval_model.evaluation.statistics.figures import Point


def measure(hardware, predicted):
    rates = enumerate(zip(hardware, predicted, strict=True))
    return task_fidelity([Point(policy=str(i), hardware=real, predicted=imagined) for i, (real, imagined) in rates])


@pytest.mark.parametrize("seed", range(3))
def test_correlation_and_pairwise_accuracy_are_scipys(seed):
    hardware, predicted = np.random.default_rng(seed).random((2, 7))
    figures, oracle = measure(hardware, predicted), stats.pearsonr(hardware, predicted)
    assert figures.pearson == pytest.approx(oracle.statistic)
    assert figures.pearson_interval == pytest.approx(oracle.confidence_interval())
    assert figures.pairwise_accuracy == pytest.approx((1 + stats.kendalltau(hardware, predicted).statistic) / 2)


@pytest.mark.parametrize(
    ("hardware", "predicted", "accuracy"),
    [([0.3, 0.3], [0.5, 0.5], 1), ([0.3, 0.1 + 0.2], [0.4, 0.5], 0.5), ([0, 1], [1, 1], 0.5), ([0, 1], [1, 0], 0)],
)
def test_a_tie_on_one_side_scores_a_half(hardware, predicted, accuracy):
    assert measure(hardware, predicted).pairwise_accuracy == accuracy


def test_pooling_weighs_pairs_and_passes_over_what_is_undefined():
    tasks = {"three": measure([0, 0.5, 1], [0, 0.5, 1]), "two": measure([0, 1], [1, 0]), "one": measure([1], [1])}
    pooled = over_tasks(tasks)
    assert (pooled.pairwise_accuracy, pooled.mmrv, pooled.ranked_tasks, pooled.hits) == (0.75, 0.5, 2, 1)
    assert (tasks["one"].pearson, tasks["one"].mmrv, tasks["one"].pairwise_accuracy, tasks["one"].hit) == (None,) * 4


@pytest.mark.parametrize(
    ("hardware", "predicted", "hits"),
    [
        ([0.8, 0.8], [0, 1], (True, True)),
        ([0.8, 0.75], [0, 1], (False, True)),
        ([0.8, 0.74], [0, 1], (False, False)),
        ([0.8, 0.1], [1, 1], (False, False)),
    ],
)
def test_a_pick_hits_only_if_all_that_tie_for_it_do(hardware, predicted, hits):
    figures = measure(hardware, predicted)
    assert (figures.hit, figures.near_hit) == hits
