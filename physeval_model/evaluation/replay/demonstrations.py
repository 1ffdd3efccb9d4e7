"""Whether the model can be trusted on a study's start: its own successful demonstration must succeed there too."""

import cv2
import numpy as np

from physeval_model.controls.sheet import sheet
from physeval_model.errors import InputError
from physeval_model.evaluation.replay.dreams import dream
from physeval_model.evaluation.replay.positions import moves_anything
from physeval_model.evaluation.study.jobs import Demonstration, Rehearsed
from physeval_model.evaluation.study.verdicts import Judges
from physeval_model.imagination.open_loop import TILE_WIDTH, movable_picture
from physeval_model.imagination.world import ImaginedWorld

JPEG_QUALITY = 88


def rehearse(world: ImaginedWorld, judges: Judges, job: Demonstration) -> Rehearsed:
    real = job.last and judges.on_shot(job.subject, job.last)
    succeeded = real.success if real else job.label
    try:
        # One step is enough to learn whether the start is refused.
        (dreamt,) = dream(world, world.robot, job.start, [job.commands if succeeded else job.commands[:1]], seed=0)
    except InputError as error:
        return Rehearsed("refused", str(error))
    if not succeeded:
        return Rehearsed("unchecked")
    views = dreamt[-1].views()
    verdict = judges.verdict(job.subject, views, dreamt[-1].joints)
    if verdict.success if verdict else moves_anything(dreamt):
        return Rehearsed("succeeds" if verdict else "unchecked")
    movable, words = movable_picture(world, job.start)
    picture = np.vstack([movable, sheet(views, {}, TILE_WIDTH, "How the demonstration ends in imagination.")])
    jpeg = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
    return Rehearsed("fails", f"{verdict.reason if verdict else 'Nothing moves.'} {words}", jpeg)
