"""Reading picture files. A small one may unpack to gigabytes, so its header is read first."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from physeval_model.errors import InputError
from physeval_model.world import MAX_IMAGE_SIDE, Size
from physeval_model.yaml_files import read_bytes

MOST_BYTES = 8 * MAX_IMAGE_SIDE**2
JPEG_BEGINS, JPEG_ENDS = b"\xff\xd8", b"\xff\xd9"


def read_picture(path: Path, flags: int) -> np.ndarray:
    """`flags` are OpenCV's."""
    if not path.is_file():
        raise InputError(f"{path} is missing.")
    return decode_picture(read_bytes(path, MOST_BYTES), flags, path)


def decode_picture(file: bytes, flags: int, source: object) -> np.ndarray:
    picture_size(file, source)
    if (picture := cv2.imdecode(np.frombuffer(file, np.uint8), flags)) is None:
        raise _not_whole(source)
    return picture


def picture_size(file: bytes, source: object) -> Size:
    """Refuses what is too large, or plainly cut short. `source` begins the errors."""
    stream = io.BytesIO(file)
    try:
        size = Image.open(stream, formats=("JPEG", "PNG", "WEBP", "BMP", "TIFF")).size
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise _too_large(source) from error
    except (OSError, ValueError) as error:
        raise _not_whole(source) from error
    check_size(size, source)
    # OpenCV would fill in the rest with grey. An end before the header's is only a thumbnail's.
    if file.startswith(JPEG_BEGINS) and file.rfind(JPEG_ENDS) < stream.tell():
        raise _not_whole(source)
    return size


def check_size(size: Size, source: object) -> None:
    if max(size) > MAX_IMAGE_SIDE:
        raise _too_large(source)


def _too_large(source: object) -> InputError:
    return InputError(f"{source} has more than {MAX_IMAGE_SIDE} pixels a side, which is the limit.")


def _not_whole(source: object) -> InputError:
    return InputError(f"{source} is not a whole image.")
