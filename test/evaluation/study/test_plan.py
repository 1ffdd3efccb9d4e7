import shutil
import sys

import pytest

from physeval_model.errors import InputError
from physeval_model.evaluation.study import identity
from physeval_model.evaluation.study.plan import Plan, read_study
from physeval_model.evaluation.study.store import Store
from physeval_model.evaluation.study.turn import Turn
from physeval_model.recordings.start import STARTS


@pytest.fixture(autouse=True)
def one_robot(robot, monkeypatch):
    """Loading it for each plan would take most of these tests' time."""
    monkeypatch.setattr("physeval_model.evaluation.study.plan.Robot", lambda _: robot)


def plan(lab, **changes):
    lab.write(**changes)
    return Plan(*read_study(lab.study), lab.out)


def keys(lab, side="imagined", **changes):
    return {slot.key for slot in plan(lab, **changes).slots(side)}


def test_the_bundled_studies_are_whole(tmp_path):
    paper, quick = (Plan(*read_study(name), tmp_path) for name in ("paper", "quick"))
    assert (len(paper.subjects), len(paper.entrants), len(paper.photographs)) == (8, 6, 8 * 15)
    assert len(quick.slots("imagined")) == 60 and not quick.photographs


def test_identity_follows_code_that_is_imported_and_not_comments_or_neighbours(lab):
    (lab.folder / "mine.py").write_text("def act(observation):\n    from parts import gain\n")
    (gain := lab.folder / "parts" / "gain.py").parent.mkdir()
    gain.write_text("GAIN = 1")
    first = keys(lab, policies={"mine": "mine:act"})
    gain.write_text("GAIN = 1  # tuned")
    (lab.folder / "other.py").write_text("GAIN = 3")
    assert keys(lab) == first
    gain.write_text("GAIN = 2")
    assert not keys(lab) & first


def test_identity_follows_limits_seed_and_starts_and_the_twin_ignores_the_model(lab):
    shutil.copytree(STARTS / "place", lab.folder / "starts" / "a")
    first, twin = keys(lab, tasks={"place": {"starts": "starts/*"}}), keys(lab, "twin")
    assert len(first) == 4 and first < keys(lab, repeats=3, timeout_s=5)
    (lab.folder / "model.safetensors").write_bytes(b"other weights")
    assert not keys(lab, model="model.safetensors", repeats=2) & first and keys(lab, "twin") == twin
    assert not keys(lab, model="mini", seed=1) & first and not keys(lab, seed=0, time_limit_s=5) & first
    shutil.copy(STARTS / "place_2" / "head.png", lab.folder / "starts" / "a")
    assert not keys(lab, time_limit_s=4) & first


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="Each Python writes a syntax tree its own way.")
def test_sampling_steps_name_other_imagined_episodes_and_the_same_of_the_twin(lab):
    imagined, twin = keys(lab), keys(lab, "twin")
    assert not keys(lab, sampling_steps=4) & imagined and keys(lab, "twin", sampling_steps=4) == twin


def test_a_change_of_code_reaches_the_episodes_that_it_may_affect(lab, monkeypatch):
    study, real = plan(lab, tasks={"place": {"starts": "place"}}), identity.file_digest

    def hashes(edited):
        monkeypatch.setattr(identity, "file_digest", lambda path: "edited" if path.match(edited) else real(path))
        identity.code_digest.cache_clear()
        found = {side: study.slots(side)[0].key for side in ("imagined", "twin")}
        found["judge"] = study.subject("place", study.robot).judge_digest
        identity.code_digest.cache_clear()
        return found.items()

    before = hashes("nothing")
    for edited, changed in {
        "network/dit.py": {"imagined"},
        "twin/world.py": {"twin"},
        "evaluation/judge.py": {"judge"},
        "robot/servo.py": {"imagined", "twin", "judge"},
        "training/loop.py": set(),
    }.items():
        assert {name for name, _ in hashes(edited) - before} == changed


def test_the_last_batches_shrink_so_that_workers_end_together(lab, robot):
    slots = plan(lab).slots("imagined")
    for workers, sizes in (1, [4, 4, 4]), (2, [4, 4, 2, 1, 1]):
        turn = Turn(Store(lab.out, robot), slots, False, {})
        batches = list(iter(lambda turn=turn, workers=workers: turn.next_batch(lambda: workers), None))
        assert [len(batch.slots) for batch in batches] == sizes
        assert [slot for batch in batches for slot in batch.slots] == slots


def test_a_world_is_told_the_instruction(lab, robot):
    slots = plan(lab, tasks={"fold": {"instruction": "Fold it.", "starts": "place"}}).slots("imagined")
    assert Turn(Store(lab.out, robot), slots, False, {}).next_batch().start.instruction == "Fold it."


def test_starts_of_one_name_are_told_apart_by_their_paths(lab):
    for day in ("monday", "tuesday"):
        shutil.copytree(STARTS / "place", lab.folder / day / "1")
    (starts,) = plan(lab, tasks={"fold": {"instruction": "Fold it.", "starts": "*day/*"}}).starts.values()
    assert list(starts) == ["monday/1", "tuesday/1"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"policies": ["planner-best"]}, "planner-fine"),
        ({"policies": ["planner-fine", "planner-fine"]}, "given twice"),
        ({"policies": {"a": "nowhere:act"}}, "module 'nowhere'"),
        ({"policies": {"a": "nowhere.py:act"}}, "no file"),
        ({"policies": {"a": {"call": "trial_policies:sway", "checkpoint": "b.pt"}}}, "b.pt, does not exist"),
        ({"tasks": ["place"]}, "no `starts`"),
        ({"tasks": {"place": {"starts": "none/*"}}}, "matches no folder"),
        ({"tasks": {"place": {"starts": []}}}, "at least 1 item"),
        ({"tasks": {"fold": {"instruction": "Fold it.", "starts": 3}}}, "only the bundled tasks"),
        ({"tasks": {"fold": {"instruction": "Fold it."}}, "policies": ["planner-fine"]}, "states no goal"),
        ({"judge": "nowhere"}, "learned judge"),
        ({"repeat": 2}, "repeat: no such key"),
    ],
)
def test_mistakes_are_named_before_anything_runs(lab, changes, words):
    with pytest.raises(InputError, match=words):
        plan(lab, **changes)
