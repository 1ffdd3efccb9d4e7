"""How one episode of a study ended: all that the statistics and the report know of it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

NOT_JUDGED = "Not judged: the task states no goal and has no learned judge. Label it."
INVALID = "Invalid. "


class Outcome(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    format: Literal[1] = 1
    task: str
    policy: str
    start: str
    repeat: int = 0
    """Every policy runs each start of a task equally often. Episodes with the same start and repeat are a pair."""
    seed: int = 0
    success: bool | None
    """None after an error. Such an episode is left out, and is never counted as a failure."""
    score: float | None = Field(default=None, ge=0, le=100)
    reason: str = ""
    """The judge's words, or the error."""
    judge: Literal["goal", "learned", "label", "truth"] = "goal"
    """Who gave the verdict. `truth` is the twin's own state."""
    steps: int = 0
    video: str | None = None
    """Relative to the study's folder, with forward slashes."""

    @property
    def is_invalid(self) -> bool:
        return self.success is None and self.reason.startswith(INVALID)

    @property
    def awaits_label(self) -> bool:
        return self.success is None and self.reason == NOT_JUDGED
