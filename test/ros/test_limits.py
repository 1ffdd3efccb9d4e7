import pytest

from physeval_model.errors import InputError
from physeval_ros.limits import MAX_COMMAND_RATE_HZ, RateLimit


def admitted(limit, times_s):
    count = 0
    for now_s in times_s:
        try:
            limit.admit(now_s)
        except InputError:
            continue
        count += 1
    return count


def test_a_controllers_stream_passes_with_a_stall_and_a_flood_is_thinned_to_the_limit():
    limit = RateLimit()
    assert admitted(limit, [1 + max(index / 1000, 1) for index in range(3000)]) == 3000
    flood = [100 + index / 10_000 for index in range(20_000)]
    assert admitted(limit, flood) == pytest.approx(3 * MAX_COMMAND_RATE_HZ, abs=2)
    assert admitted(limit, [102.01]) == 1
