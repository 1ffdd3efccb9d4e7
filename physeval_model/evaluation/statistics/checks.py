"""How a model did on held-out recordings, ready for JSON. Shares run from 0 to 1, and what is undefined is None."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

UNCHECKED = (
    "This model has not been checked against recordings with this profile, so nothing says how far to trust it. "
    "`physeval validate --episodes-from DIR` checks it."
)


class Figures(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Replayed(Figures):
    """One recording."""

    episode: str
    task: str
    label: bool | None
    judged: bool | None
    """The judge's verdict on its last recorded frames."""
    imagined: bool | None
    judged_reason: str = ""
    imagined_reason: str = ""
    moved: list[bool] = []
    """Whether it still succeeds with the tool's path moved, in each direction that was tried."""
    held_open: list[bool] = []
    video: str | None = None
    """Relative to the result's folder."""

    @property
    def recorded(self) -> bool | None:
        return self.judged if self.label is None else self.label


class Spoilt(Figures):
    """Successes, recorded and imagined, whose commands were then spoilt."""

    episodes: int
    failed: int
    """Those with a spoilt replay that fails, as it should."""
    replays: int
    failed_replays: int


class Likeness(Figures):
    position_error_m: dict[str, float | None]
    """Medians `imagined` and `still` (had nothing moved), and means; over the things that moved on either side."""
    things: int
    psnr_db: dict[str, float | None]
    ssim: dict[str, float | None]
    """`imagined`, and `repeated`: had the start's frames been shown again."""


class Stretch(Likeness):
    """The same share of the way through each recording."""

    share: float
    time_s: float


class Tally(Likeness):
    """Its position error is at the end, and its PSNR and SSIM are over the whole horizon."""

    episodes: int
    recorded_successes: int
    recorded_failures: int
    """Of the episodes with both a recorded outcome and an imagined one."""
    agreement: float | None
    interval: tuple[float, float] | None
    majority: float | None
    """All three are None unless both outcomes were recorded."""
    false_successes: int
    false_failures: int
    judge_accuracy: float | None
    judge_episodes: int
    """Labelled ones whose recorded frames the judge could read."""
    moved: Spoilt
    held_open: Spoilt


class ActionGaps(Figures):
    """Between what a policy does on recorded frames and on those of each key: `imagined`, `start`, `recorded`."""

    name: str
    moments: int
    errors: int
    tool_m: dict[str, float | None]
    opening_m: dict[str, float | None]
    joints_rad: dict[str, float | None]


class Check(Tally):
    format: Literal[1] = 1
    model: str
    profile: str
    episodes_from: str
    date: str
    folder: str
    """Where its videos are."""
    tasks: dict[str, Tally]
    horizon: list[Stretch]
    policy: ActionGaps | None
    refused: dict[str, str]
    """By episode, why it could not be replayed."""
    notes: list[str]
    replays: list[Replayed]


class LeftOut(Figures):
    """A start of a study that the model cannot be trusted on."""

    task: str
    start: str
    reason: str
    picture: str | None
    """Of what the model could move; relative to the study's folder."""
