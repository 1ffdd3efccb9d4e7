"""What `physeval bench` prints."""

from itertools import groupby

from pydantic import BaseModel

from physeval_model.world import Size


class Inputs(BaseModel):
    robot: str
    triangles: int
    """In the URDF's meshes."""
    mask_iou: float
    """The least, between those meshes and the simplified ones that are drawn."""
    size: Size
    """Of the first camera."""
    chunk: int
    objects: int

    @property
    def heading(self) -> str:
        return (
            f"{self.robot} ({self.triangles:,} triangles, mask IoU {self.mask_iou:.3f}), "
            f"{self.size[0]}×{self.size[1]}, chunks of {self.chunk}, {self.objects} objects"
        )


class Comparison(Inputs):
    name: str
    speedup: float
    ours_ms: float
    baseline_ms: float
    baseline: str
    work: str
    """What both times are for."""


class Report(BaseModel):
    robot: str
    """Of the first comparison, as `cameras` are."""
    model: str
    cores: int
    cameras: dict[str, Size]
    comparisons: list[Comparison]

    def __str__(self) -> str:
        lines = [f"Model {self.model}, {self.cores} cores; cameras {', '.join(self.cameras)}"]
        for heading, rows in groupby(self.comparisons, lambda row: row.heading):
            lines += ["", heading, f"{'':<26}{'ours, ms':>9}{'baseline, ms':>13}{'speedup':>9}"]
            lines += [
                f"{c.name:<26}{c.ours_ms:>9.2f}{c.baseline_ms:>13.2f}{c.speedup:>8.1f}×  {c.work}; {c.baseline}"
                for c in rows
            ]
        return "\n".join(lines)
