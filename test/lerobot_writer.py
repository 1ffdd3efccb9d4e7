"""Writing LeRobot datasets, in the layouts of versions 2 and 3."""

import json
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

SHORT_GROUPS = "libx264", {"g": "2", "sc_threshold": "0", "crf": "30", "preset": "veryfast", "threads": "1"}
"""LeRobot's own settings, but not its encoder: under root, SVT-AV1 makes the process real-time for good."""
H264 = "libx264", {"crf": "18", "preset": "veryfast", "threads": "1"}
PATHS = {
    "v2": (
        "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
        "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
    ),
    "v3": (
        "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
    ),
}


@dataclass
class Take:
    states: np.ndarray
    actions: np.ndarray | None
    frames: dict[str, Any]
    """By camera, an RGB image for each row."""
    task: str = "pick it up"


def write_lerobot(root, takes, fps, version="v3.0", codec=H264, names=None):
    """With no codec, the images go into the tables as PNG. In version 3 all episodes share their files."""
    (data_path, video_path), shared = PATHS[version[:2]], version.startswith("v3")
    tables, episodes, streams, features, rows = {}, [], {}, {}, 0
    with ExitStack() as stack:
        for index, take in enumerate(takes):
            count, place = len(take.states), dict(episode_index=index, episode_chunk=0, chunk_index=0, file_index=0)
            vectors = {"observation.state": take.states} | ({} if take.actions is None else {"action": take.actions})
            features |= {key: {"dtype": "float32", "shape": [v.shape[1]], "names": names} for key, v in vectors.items()}
            columns = {key: list(np.float32(values)) for key, values in vectors.items()}
            columns |= {"timestamp": np.float32(np.arange(count) / fps), "frame_index": np.arange(count)}
            columns |= {"episode_index": [index] * count, "index": rows + np.arange(count)}
            episodes.append({"episode_index": index, "tasks": [take.task], "length": count})
            for camera, frames in take.frames.items():
                key = f"observation.images.{camera}"
                features[key] = {"dtype": "video" if codec else "image", "names": ["height", "width", "channels"]}
                if codec is None:
                    pngs = (cv2.imencode(".png", rgb[..., ::-1])[1].tobytes() for rgb in frames)
                    columns[key] = [{"bytes": png, "path": None} for png in pngs]
                    continue
                path = root / video_path.format(video_key=key, **place)
                for number, rgb in enumerate(frames, rows if shared else 0):
                    if path not in streams:
                        streams[path] = _open_video(stack, path, fps, codec, rgb.shape)
                    picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
                    picture.pts, picture.time_base = number, Fraction(1, fps)
                    streams[path].container.mux(streams[path].encode(picture))
                if shared:
                    episodes[-1] |= {f"videos/{key}/{name}": 0 for name in ("chunk_index", "file_index")}
                    episodes[-1][f"videos/{key}/from_timestamp"] = rows / fps
                elif stream := streams.pop(path):
                    _close_video(stream)
            tables.setdefault(root / data_path.format(**place), []).append(pa.table(columns))
            rows += count
        for stream in streams.values():
            _close_video(stream)
    if shared:
        tables[root / "meta/episodes/chunk-000/file-000.parquet"] = [pa.Table.from_pylist(episodes)]
    for path, parts in tables.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.concat_tables(parts), path)
    (root / "meta").mkdir(exist_ok=True)
    if not shared:
        (root / "meta/episodes.jsonl").write_text("".join(json.dumps(episode) + "\n" for episode in episodes))
    info = {"codebase_version": version, "fps": fps, "data_path": data_path, "video_path": video_path}
    (root / "meta/info.json").write_text(json.dumps(info | {"chunks_size": 1000, "features": features}, indent=1))
    return root


def _open_video(stack, path, fps, codec, shape):
    path.parent.mkdir(parents=True, exist_ok=True)
    container = stack.enter_context(av.open(str(path), "w", container_options={"movflags": "+faststart"}))
    stream = container.add_stream(codec[0], fps, codec[1])
    stream.codec_context.pix_fmt, (stream.codec_context.height, stream.codec_context.width) = "yuv420p", shape[:2]
    return stream


def _close_video(stream):
    stream.container.mux(stream.encode())
    stream.container.close()
