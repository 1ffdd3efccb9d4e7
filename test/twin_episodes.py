"""A few twin episodes, collected once for all the tests that need video."""

from functools import cache

from physeval_model.cli.collect import collect
from physeval_model.recordings.episode import find_episodes


@cache
def twin_episodes(session_folder):
    """Four episodes from each of two starts."""
    folder = session_folder / "twin_episodes"
    collect(out=folder, episodes=8, attempts=4, workers=1)
    return find_episodes(folder)
