"""A judge that was trained on a few labelled episodes, and its file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import BaseModel, Field, FiniteFloat, ValidationError
from scipy.special import expit
from tqdm import tqdm

from physeval_model.errors import InputError
from physeval_model.evaluation.judges import matching
from physeval_model.evaluation.judges.backbone import GRID, open_backbone, require_transformers
from physeval_model.evaluation.judges.examples import Example, shared_cameras
from physeval_model.evaluation.judges.verdict import Verdict
from physeval_model.tensor_files import read_tensors, write_tensors
from physeval_model.world import View

LEAST_EXAMPLES, LEAST_OF_A_KIND = 10, 3
LEAST_GROUPS = 5


class JudgeCard(BaseModel):
    """What a judge's file says about itself."""

    format: Literal[1] = 1
    backbone: str
    fingerprint: str
    cameras: list[str] = Field(min_length=1)
    examples: list[tuple[str, bool]] = Field(min_length=1)
    """The name and the label of each."""
    bias: FiniteFloat
    accuracy: float
    """Cross-validated."""
    constant: float
    """The accuracy of always giving the more common label."""
    doubted: list[str]
    """The examples that cross-validation got wrong, the surest first."""


class LearnedJudge:
    def __init__(self, path: Path) -> None:
        require_transformers()
        self._path, (self._tensors, description) = path, read_tensors(path)
        refusal = f"{path} is not a judge that this version of PhysEval reads; `physeval train-judge` writes one."
        try:
            self.card = JudgeCard.model_validate_json(description)
            count, features = len(self.card.examples), self._tensors["marks"].shape[-1]
        except (ValidationError, KeyError, IndexError) as error:
            raise InputError(refusal) from error
        shapes = {
            "usual": (len(self.card.cameras), GRID[0] * GRID[1], features),
            "marks": (count, matching.MARKS_PER_CAMERA * len(self.card.cameras), features),
            "weights": (count,),
        }
        if {name: t.shape for name, t in self._tensors.items() if t.isfinite().all()} != shapes:
            raise InputError(refusal)
        self._vote = matching.Vote(self._tensors["weights"].double().numpy(), self.card.bias)

    def verdict(self, views: Mapping[str, View]) -> Verdict:
        """The score is the estimated chance of success, in percent. Depth is not used."""
        if missing := [camera for camera in self.card.cameras if camera not in views]:
            raise InputError(
                f"The judge {self._path} was trained on camera '{missing[0]}', but is shown: {', '.join(views)}."
            )
        backbone = open_backbone(self.card.backbone)
        if backbone.fingerprint != self.card.fingerprint:
            raise InputError(f"'{backbone.name}' has other weights than when {self._path} was trained. Train it again.")
        patches = backbone.describe([views[camera].rgb for camera in self.card.cameras])
        alike = matching.likeness(matching.marks(patches, self._tensors["usual"])[None], self._tensors["marks"])
        chance = float(expit(self._vote.margins(alike)[0]))
        name, label = self.card.examples[alike.argmax()]
        return Verdict(
            chance > 0.5,
            round(100 * chance, 1),
            f"The learned judge gives success a chance of {chance:.0%}. "
            f"The end looks most like {name}, labelled a {'success' if label else 'failure'}.",
        )


def train_judge(examples: Sequence[Example], backbone_name: str, out: Path, cameras: Sequence[str] = ()) -> JudgeCard:
    """Write a judge that looks through these cameras; by default, all."""
    successes = np.array([example.success for example in examples], bool)
    counts = int(successes.sum()), int((~successes).sum())
    if len(examples) < LEAST_EXAMPLES or min(counts) < LEAST_OF_A_KIND:
        raise InputError(
            f"A judge needs at least {LEAST_EXAMPLES} labelled episodes, with {LEAST_OF_A_KIND} successes and "
            f"{LEAST_OF_A_KIND} failures among them; 30 or more is better. Successes given: {counts[0]}; "
            f"failures: {counts[1]}."
        )
    cameras, backbone = shared_cameras(examples, cameras), open_backbone(backbone_name)
    patches = [backbone.describe(e.read(cameras)) for e in tqdm(examples, unit="episode", disable=None, leave=False)]
    usual = (sum((p.float() for p in patches), torch.zeros(())) / len(patches)).half()
    marks = torch.stack([matching.marks(p, usual) for p in patches])
    alike = matching.likeness(marks, marks)

    # Episodes from one start look alike, which would flatter the judge.
    _, groups = np.unique([example.start for example in examples], return_inverse=True)
    margins = matching.held_out_margins(
        alike, successes, groups if groups.max() + 1 >= LEAST_GROUPS else np.arange(len(examples))
    )
    vote, factor = matching.Vote.fit(alike, successes), matching.steepness(margins, successes)
    right = (margins > 0) == successes
    card = JudgeCard(
        backbone=backbone.name,
        fingerprint=backbone.fingerprint,
        cameras=cameras,
        examples=[(example.name, example.success) for example in examples],
        bias=factor * vote.bias,
        accuracy=float(right.mean()),
        constant=max(counts) / len(examples),
        doubted=[examples[index].name for index in np.argsort(-np.abs(margins)) if not right[index]],
    )
    write_tensors(out, {"usual": usual, "marks": marks, "weights": torch.from_numpy(factor * vote.weights)}, card)
    return card
