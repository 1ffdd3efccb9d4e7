"""`physeval train-judge`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from physeval_model.errors import InputError

MOST_DOUBTS = 5


def train_judge(
    out: Annotated[Path, Option(help="The judge's file, such as judge.safetensors.")],
    study: Annotated[Path | None, Option(help="The folder that `physeval evaluate` wrote.")] = None,
    labels: Annotated[Path | None, Option(help="Labels for its episodes, as the report saves them.")] = None,
    task: Annotated[str | None, Option(help="Which task, if the labels name several.")] = None,
    successes: Annotated[Path | None, Option(help="A folder of the last pictures of successes.")] = None,
    failures: Annotated[Path | None, Option(help="A folder of the last pictures of failures.")] = None,
    camera: Annotated[list[str] | None, Option(help="Repeat it for several. By default, all.")] = None,
    backbone: Annotated[str, Option(help="A DINOv2 model: a hub name or a folder.")] = "facebook/dinov2-small",
) -> None:
    """Train a judge for a task of your own, from a few labelled episodes."""
    folders = {success: folder for success, folder in ((True, successes), (False, failures)) if folder}
    if (study is None) != (labels is None) or not (study or folders):
        raise InputError("Give --study with --labels, or --successes and --failures, or all four.")
    if out.is_dir():
        raise InputError(f"--out names the judge's file, but {out} is a folder.")
    from physeval_model.evaluation.judges import learned
    from physeval_model.evaluation.judges.examples import folder_examples, study_examples

    examples = study_examples(study, labels, task) if study and labels else []
    for success, folder in folders.items():
        examples += folder_examples(folder, success, camera or ())
    card = learned.train_judge(examples, backbone, out, camera or ())
    count = sum(example.success for example in examples)
    print(
        f"Wrote {out}, from {count} successes and {len(examples) - count} failures seen by {', '.join(card.cameras)}."
    )
    print(f"Cross-validated accuracy: {card.accuracy:.0%}. A constant answer: {card.constant:.0%}.")
    if card.accuracy <= card.constant:
        print("That is no better than the constant answer. Label more episodes before you rely on this judge.")
    if card.doubted:
        print(f"Check the labels that it disagrees with most: {'; '.join(card.doubted[:MOST_DOUBTS])}.")
