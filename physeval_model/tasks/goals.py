"""What must hold at the end of an episode. The twin applies a goal to its state, and the judge to the last frames."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field, model_validator

from physeval_model.robot.section import Positive, Section
from physeval_model.tasks.colours import Colour


class _Goal(Section):
    thing: Colour

    @property
    def colours(self) -> list[Colour]:
        """All that it names, the thing first."""
        return [colour for key in ("thing", "target", "spare", "out_of") if (colour := getattr(self, key, None))]

    @model_validator(mode="after")
    def _names_differ(self) -> "_Goal":
        if twice := [colour for colour in self.colours if self.colours.count(colour) > 1]:
            raise ValueError(f"two of the things that it names are both {twice[0]}")
        return self


class Placed(_Goal):
    """The thing is released and at rest, with its middle above the target's."""

    relation: Literal["onto", "within"]
    """`onto`: the target carries the thing. `within`: the target is a mark, and the table carries the thing."""
    target: Colour
    tolerance_m: Positive
    """The greatest horizontal distance between the two middles."""


class Contained(_Goal):
    """All `count` things of that colour are released, and lie in the target, inside its rim."""

    relation: Literal["into"]
    target: Colour
    count: int = Field(default=1, ge=1, le=16)
    out_of: Colour | None = None
    """The container that they begin in, and must have left."""


class Held(_Goal):
    """These grippers have the thing between their fingers, no other touches it, and all of it is off the table."""

    relation: Literal["held"]
    by: tuple[str, ...] = Field(min_length=1)
    height_m: Positive
    """The least height of its lowest point."""


class Toppled(_Goal):
    """The thing, which is taller than it is wide, lies on its side, and the spared one still stands."""

    relation: Literal["toppled"]
    spare: Colour


Goal: TypeAlias = Annotated[Placed | Contained | Held | Toppled, Field(discriminator="relation")]
