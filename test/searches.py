"""Property-based tests are seeded and short. With PHYSEVAL_SEARCH=N they try N times as many cases, at random."""

import os

from hypothesis import HealthCheck, settings


def search(examples):
    longer = int(os.environ.get("PHYSEVAL_SEARCH", "0"))
    return settings(
        max_examples=examples * (longer or 1),
        derandomize=not longer,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
