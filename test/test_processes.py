import itertools
import os

import pytest

from physeval_model.processes import in_processes


@pytest.mark.parametrize("jobs, workers", [(3, 1), (1, 4), (0, 4)])
def test_one_worker_or_one_job_needs_no_other_process(jobs, workers):
    assert list(in_processes(os.getpid, [()] * jobs, workers)) == [os.getpid()] * jobs


def test_a_fresh_worker_keeps_its_work_from_job_to_job():
    counter = itertools.count()
    assert sorted(in_processes(counter.__next__, [()] * 3, 1, fresh=True)) == [0, 1, 2]
    assert next(counter) == 0


def test_no_job_is_begun_after_the_time_is_up():
    assert list(in_processes(os.getpid, [()] * 3, 1, seconds=0)) == []
