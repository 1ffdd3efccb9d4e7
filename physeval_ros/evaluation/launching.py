"""What `evaluate.launch.py` takes, and the command that it runs."""

from collections.abc import Mapping

from physeval_model.errors import InputError

ARGUMENTS: dict[str, tuple[str | None, str]] = {
    "study": (None, "A study's YAML file, or a bundled study: smoke, quick, paper."),
    "out": (None, "The folder for episodes and the report. A run resumes from what it holds."),
    "workers": ("", "By default, one for each GPU, or else for each core."),
    "device": ("", "cpu or cuda. By default, cuda where there is a GPU."),
    "ray": ("", "The address of a Ray cluster to run on."),
    "labels": ("", "A CSV of verdicts that override the judge's."),
    "seed": ("", "In place of the study's."),
    "video": ("true", "true or false. Videos take most of the time."),
}
"""Each one's default, which is None where it must be given, and its description."""
_VIDEO = {"true": "--video", "false": "--no-video"}


def command_line(values: Mapping[str, str]) -> list[str]:
    """With the Python of the active environment, which need not be the one that runs launch."""
    if (video := _VIDEO.get(values["video"].lower())) is None:
        raise InputError(f"video is '{values['video']}'; it must be true or false.")
    flags = [f"--{name}={values[name]}" for name in ARGUMENTS if name not in ("study", "video") and values[name]]
    return ["python3", "-m", "physeval_model", "evaluate", *flags, video, "--", values["study"]]
