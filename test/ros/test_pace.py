from physeval_ros.pace import Pace

PERIOD_S = 1 / 30


def test_a_stall_is_not_slowness():
    pace = Pace(PERIOD_S)
    for work_s in (0.01, 20, 0.01, 0.01, 5, 0.01):
        pace.note(2, work_s)
        assert not pace.is_slow


def test_a_slow_world_is_found_soon_and_is_forgiven_when_it_recovers():
    pace = Pace(PERIOD_S)
    for _ in range(3):
        pace.note(2, 20 * PERIOD_S)
    assert pace.is_slow
    for _ in range(3):
        pace.note(2, PERIOD_S)
    assert not pace.is_slow


def test_a_world_that_is_a_little_slow_is_found_in_the_end():
    pace = Pace(PERIOD_S)
    for _ in range(30):
        pace.note(2, 2.4 * PERIOD_S)
    assert pace.is_slow
