import pytest

from physeval_model.imagination.config import PRESETS
from physeval_model.recordings.episode import find_episodes
from physeval_model.training.loop import train
from physeval_model.twin.collection import Collection


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("episodes")
    collection = Collection(profile="dual_arm", tasks=("place",), seed=0, attempts=6)
    collection.open(folder)
    for start, numbers in collection.missing(folder, 6).items():
        collection.make(folder, start, numbers)
    return folder


@pytest.fixture(scope="session")
def cache(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    PRESETS["tiny"].build_codec().study(find_episodes(data), folder)
    return folder


@pytest.fixture(scope="session")
def run(data, cache):
    return lambda config, recipe, out, **options: train(config, recipe, data, out, cache=cache, **options)
