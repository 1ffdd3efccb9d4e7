"""The account of the network's waits, on a clock that the test moves."""

from types import SimpleNamespace

import pytest
import torch

from physeval_model.training.waiting import Stopwatch, Waits


@pytest.mark.parametrize(("device", "batches_s"), [("cpu", 1 + 5), ("cuda", 1 + 1)])
def test_the_codecs_part_of_a_rollout_is_a_wait_and_the_networks_is_not(device, batches_s):
    spent_s = []

    def lesson(rehearse):
        spent_s.append(2)
        assert rehearse("tokens", "truth") == "estimate"
        spent_s.append(1)

    def network(tokens, truth):
        spent_s.append(10)
        return "estimate"

    watch = Stopwatch(SimpleNamespace(lessons=lambda *_: [lesson, lesson]), Waits(), lambda: sum(spent_s))
    with watch.working():
        with watch.rollout():
            for timed in watch.lessons(None, 2, 1):
                timed(network)
            spent_s.append(4)
        for batch_s in 1, 5:
            with watch.batch(torch.device(device)):
                spent_s.append(batch_s)
            spent_s.append(32)
    spent_s.append(1000)
    assert watch.waits == Waits(total_s=100, batches_s=batches_s, rollouts_s=2 * 3 + 4)
    assert f"data {10 + batches_s}.0% of the time: {batches_s}.0% for batches" in str(watch.waits)
