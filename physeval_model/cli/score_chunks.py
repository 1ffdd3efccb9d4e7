"""`physeval score-chunks`."""

from pathlib import Path
from typing import Annotated

from typer import Option


def score_chunks(
    model: Annotated[str, Option(help="A checkpoint of the wan-vae or the pixels codec.")],
    data: Annotated[Path, Option(help="A folder of episodes that it was not trained on, from 2 starts or more.")],
    sampling_steps: Annotated[int | None, Option(min=1, help="In place of the model's own number.")] = None,
    seed: Annotated[int, Option(min=0, max=2**63 - 1, help="Chooses the chunks and the noise.")] = 0,
    picture: Annotated[Path | None, Option(help="A PNG file for the last frames of one chunk.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score a video model's single chunks, beside repeating the reference frame and beside shuffled actions."""
    from PIL import Image

    from physeval_model.evaluation import chunks
    from physeval_model.imagination.checkpoint import load_model
    from physeval_model.recordings.episode import find_episodes
    from physeval_model.whole_files import whole_file

    episodes = find_episodes(data)
    scores, image = chunks.score_chunks(load_model(model), episodes, seed, sampling_steps)
    print(scores.model_dump_json() if as_json else chunks.as_text(scores))
    if picture:
        with whole_file(picture) as partial:
            Image.fromarray(image).save(partial, "PNG")
