"""The colour frames on which a study's episodes ended, kept so that a judge can be trained on them."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

import cv2

from physeval_model.evaluation.outcome import Outcome
from physeval_model.world import View

FOLDER = "last_frames"
WIDTH = 320
QUALITY = 92


def last_frames_folder(study: Path, outcome: Outcome) -> Path:
    """It depends on the task, policy, start and repeat alone, so a label finds it."""
    key = outcome.task, outcome.policy, outcome.start, str(outcome.repeat)
    words = "-".join(re.sub(r"\W+", "_", part, flags=re.ASCII)[-40:] for part in key)
    # Two names may differ only in what a file's name cannot hold.
    return study / FOLDER / f"{words}-{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:8]}"


def write_last_frames(study: Path, outcome: Outcome, views: Mapping[str, View]) -> None:
    folder = last_frames_folder(study, outcome)
    folder.mkdir(parents=True, exist_ok=True)
    for camera, (rgb, _) in views.items():
        scale = min(1, WIDTH / rgb.shape[1])
        bgr = cv2.cvtColor(cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1]
        (folder / f"{quote(camera, safe='')}.jpg").write_bytes(jpeg.tobytes())
