import shutil
from pathlib import Path

import pytest
import yaml

from physeval_model.evaluation.study.evaluate import evaluate
from physeval_model.evaluation.study.jobs import Record
from physeval_model.evaluation.study.pool import Resources
from physeval_model.recordings.episode import read_episode

FAULTS = ["raises", "nan", "misshapen", "segfaults", "exits", "missing", "overdraws"]


class Lab:
    """A folder with a study, its policies and a checkpoint."""

    def __init__(self, folder):
        self.folder, self.study, self.out = folder, folder / "study.yaml", folder / "out"
        shutil.copy(Path(__file__).with_name("trial_policies.py"), folder)
        (folder / "noise.txt").write_text("0.002")
        self.content = {
            "tasks": {"place": {"starts": ["place", "place_2", "place_3"]}},
            "time_limit_s": 4,
            "repeats": 2,
            "policies": {
                "shaky": {"call": "trial_policies.py:Shaky", "checkpoint": "noise.txt"},
                "<b>../../sway</b>": {"call": "trial_policies:sway", "arguments": {"rows": 8}},
            },
        }
        self.write()

    def write(self, **changes):
        self.content |= changes
        self.study.write_text(yaml.safe_dump(self.content, sort_keys=False))

    def run(self, workers=1, videos=False, **options):
        return evaluate(self.study, self.out, Resources(workers, "cpu"), videos=videos, **options)

    def files(self):
        return sorted(self.out.glob("episodes/**/*.json"))

    def episodes(self, policy):
        """By start and repeat: the outcome, and every command and joint position to the last bit."""
        found = {}
        for path in self.files():
            outcome = Record.model_validate_json(path.read_bytes()).outcome
            if outcome.policy == policy:
                episode = read_episode(path.with_suffix(".episode"))
                found[outcome.start, outcome.repeat] = outcome, episode.commands.tobytes(), episode.joints.tobytes()
        return found

    def begun(self):
        return len((self.folder / "begun.txt").read_text().splitlines())


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture(scope="session")
def crowded(tmp_path_factory):
    """The same study, run by one worker beside policies that fail in every way."""
    lab = Lab(tmp_path_factory.mktemp("crowded"))
    others = {name: f"trial_policies.py:{name}" for name in [*FAULTS, "spy"]}
    others["single"] = {"call": "trial_policies:sway", "arguments": {"rows": 1}}
    others["shaky twin"] = lab.content["policies"]["shaky"] | {"arguments": {"salt": 1}}
    lab.write(policies=others | lab.content["policies"])
    lab.summary = lab.run()
    return lab


@pytest.fixture(scope="session")
def impatient(tmp_path_factory):
    """Policies that hang, apart from those that compute: on a busy machine, these too would miss so short a limit."""
    lab = Lab(tmp_path_factory.mktemp("impatient"))
    policies = {name: f"trial_policies.py:{name}" for name in ("hangs_once", "always_hangs", "rests")}
    lab.write(policies=policies, tasks={"place": {"starts": "place"}}, repeats=6, timeout_s=2)
    lab.summary = lab.run()
    return lab
