import time

from physeval_ros.pace import WINDOW_STRIDES, Pace


def test_a_slow_world_is_reported_once():
    warnings = []
    pace = Pace(period_s=0.0005, stride=2, warn=warnings.append)
    for _ in range(3 * WINDOW_STRIDES):
        pace.wait(lagging=False)
        time.sleep(0.003)
    assert len(warnings) == 1
    assert "slower than real time" in warnings[0]
