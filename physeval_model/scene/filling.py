"""Filling what no camera saw, from what surrounds it."""

import cv2
import numpy as np


def fill(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Known pixels stay; the others blend from ever coarser copies of the known ones."""
    if known.all() or not known.any():
        return image.copy()
    planes = image.reshape(*known.shape, -1)
    weighted = cv2.copyTo(cv2.merge([*cv2.split(planes), np.ones(known.shape, image.dtype)]), known.view(np.uint8))
    blended = _blend(weighted.astype(np.float32))[..., :-1].reshape(image.shape)
    filled = cv2.convertScaleAbs(blended) if image.dtype == np.uint8 else np.ascontiguousarray(blended)
    return cv2.copyTo(image, known.view(np.uint8), filled)


def _blend(weighted: np.ndarray) -> np.ndarray:
    """A smooth image of the same size, from values premultiplied by their weight, the last channel."""
    coarse = cv2.pyrDown(weighted)
    weight = coarse[..., -1:]
    if weight.size == 1:
        whole = coarse / weight
    else:
        trust = np.minimum(weight * 3, 1)
        whole = coarse * (trust / (weight + 1e-20)) + _blend(coarse) * (1 - trust)
    return cv2.pyrUp(whole, dstsize=weighted.shape[1::-1])
