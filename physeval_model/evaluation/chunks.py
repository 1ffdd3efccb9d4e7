"""How well a video model predicts single chunks, beside repeating the reference and beside wrong actions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float, UInt8
from pydantic import BaseModel

from physeval_model.codecs.video.codec import Clip
from physeval_model.codecs.video.film import Film
from physeval_model.codecs.video.pictures import Video
from physeval_model.codecs.video.stride import Stride
from physeval_model.evaluation.excerpts import Examined, over_starts, tiles
from physeval_model.evaluation.statistics.figures import Estimate
from physeval_model.evaluation.statistics.wording import table
from physeval_model.imagination.checkpoint import Model

ROWS = "colour", "colour, last frame", "coded depth", "colour, against the round trip"


class Row(BaseModel):
    """PSNRs of the pooled error, in dB. The gains have 95% bootstrap intervals over starts."""

    predicted: float
    repeated: float
    shuffled: float
    round_trip: float | None
    """Of the true chunk through the codec, which no prediction can be expected to pass."""
    gain_over_repeated: Estimate
    gain_over_shuffled: Estimate


class ChunkScores(BaseModel):
    format: Literal[1] = 1
    starts: int
    chunks: int
    sampling_steps: int
    rows: dict[str, Row]


class Chunks(NamedTuple):
    truth: Video
    predicted: Video
    repeated: Video
    shuffled: Video
    round_trip: Video
    repeated_round_trip: Video


def score_chunks(
    model: Model, episodes: Sequence[Path], seed: int = 0, sampling_steps: int | None = None
) -> tuple[ChunkScores, UInt8[np.ndarray, "height width 3"]]:
    """The picture is of the chunk that changes most in the first start: a row for each camera."""
    examined, errors, shown = Examined(model, seed, sampling_steps), [], None
    for excerpts in examined.excerpts(episodes):
        chunks = _chunks(examined, excerpts)
        errors.append(np.array([_errors(chunk) for chunk in chunks]))
        shown = shown or chunks[errors[0][:, 0, 1].argmax()]
    assert shown
    sums, count = np.array([of_start.sum(axis=0) for of_start in errors]), sum(map(len, errors))
    rows = {name: _row(sums[:, index], count) for index, name in enumerate(ROWS)}
    labels = "truth", "prediction", "reference", "shuffled actions", "round trip"
    cameras = (dict(zip(labels, (clip[-1] for clip in clips), strict=False)) for clips in zip(*shown, strict=True))
    scores = ChunkScores(starts=len(sums), chunks=count, sampling_steps=examined.server.steps, rows=rows)
    return scores, np.vstack([tiles(images) for images in cameras])


def as_text(scores: ChunkScores) -> str:
    def gain(estimate: Estimate) -> str:
        return f"{estimate.value:+.2f} [{estimate.low:+.2f}, {estimate.high:+.2f}]"

    rows = [["", "predicted", "repeated", "shuffled", "round trip", "over repeated", "over shuffled"]]
    for name, row in scores.rows.items():
        psnrs = (
            "" if db is None else f"{db:.2f}" for db in (row.predicted, row.repeated, row.shuffled, row.round_trip)
        )
        rows.append([name, *psnrs, gain(row.gain_over_repeated), gain(row.gain_over_shuffled)])
    title = f"{scores.chunks} chunks from {scores.starts} starts, in {scores.sampling_steps} sampling steps."
    return f"{title} PSNR in dB.\n{table(rows)}"


def _chunks(examined: Examined, excerpts: list[tuple[Film, int]]) -> list[Chunks]:
    codec, strides = examined.codec, [film.stride(moment) for film, moment in excerpts]
    truths = [film.clip(moment, stride) for (film, moment), stride in zip(excerpts, strides, strict=True)]
    stills = [_still(stride, codec.frames) for stride in strides]
    # Another chunk's moves are made from this one's own pose. A jump to that chunk's pose would be easy to beat.
    moves = [
        f.episode.commands[m : m + codec.stride] - s.reference.servo
        for (f, m), s in zip(excerpts, strides, strict=True)
    ]
    wrong = [Stride(s.reference, s.reference.servo + moves[i - 1], codec.frames) for i, s in enumerate(strides)]
    tokens = codec.encode(strides)
    trips = [codec.decode(strides, tokens, codec.latent(strides, clips)) for clips in (truths, stills)]
    truth, repeated, *round_trips = ([video for video, _ in clips] for clips in (truths, stills, *trips))
    return list(map(Chunks, truth, examined.predicted(strides), repeated, examined.predicted(wrong), *round_trips))


def _still(stride: Stride, frames: int) -> Clip:
    video = [np.repeat(picture[None], frames, axis=0) for picture in stride.reference.pictures]
    return video, np.tile(stride.reference.hindrance, (frames, 1))


def _errors(chunk: Chunks) -> Float[np.ndarray, "row 4"]:
    """Mean squared errors, in the order of `Row`."""
    truth, predicted, repeated, shuffled, round_trip, repeated_round_trip = (
        np.concatenate([clip.reshape(len(clip), -1, 4) for clip in video], axis=1) for video in chunk
    )
    squares = np.square(np.array([predicted, repeated, shuffled, round_trip]) - truth)
    alike = np.square(np.array([predicted, repeated_round_trip, shuffled, round_trip]) - round_trip)
    parts = squares[..., :3], squares[:, -1, :, :3], squares[..., 3], alike[..., :3]
    return np.array([part.reshape(4, -1).mean(axis=1) for part in parts])


def _row(sums: Float[np.ndarray, "start 4"], count: int) -> Row:
    def gain(column: int) -> Estimate:
        return over_starts(sums + 1e-12, lambda totals: 10 * np.log10(totals[:, column] / totals[:, 0]))

    totals = sums.sum(axis=0) / count
    predicted, repeated, shuffled, round_trip = -10 * np.log10(np.maximum(totals, 1e-12))
    return Row(
        predicted=predicted,
        repeated=repeated,
        shuffled=shuffled,
        round_trip=round_trip if totals[3] else None,
        gain_over_repeated=gain(1),
        gain_over_shuffled=gain(2),
    )
