"""Every number of the rules that was tuned for agreement with the twin."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    skin_m: float = 0.0
    """How far inside a reconstructed surface a hand meets it."""
    press_cosine: float = 0.7
    """A hand is stopped by a surface whose normal is this near the vertical. Any other, it pushes."""
    drag: float = 0.0
    """The share of a hand's sideways move that a part under it makes too."""
    pinch_cosine: float = 0.7
    """Fingers hold surfaces whose normals are this near the way that they close."""
    square_rad: float = 0.4
    """Closing fingers turn a part flat against them from up to this angle."""
    tear_m: float = 0.03
    """When two hands on one part move this much apart or together, one loses it."""
    flat_m: float = 0.001
    """All that is this near the deepest point of a push takes part in it."""
    stick: float = 0.8
    """How far a pushed point follows the pusher sideways, for each metre that it is pushed ahead."""
    gyration: float = 0.55
    """The lever of the table's friction, as a share of a part's radius. The smaller, the more a pushed part turns."""
    tip_ratio: float = 2.5
    """A part tips when it is pushed at this many times its half width above its base."""
    knock_ratio: float = 3.0
    """The same, when a falling part strikes it."""
    slope_cosine: float = 0.75
    """A part slides off a surface whose normal is further from the vertical."""
    overhang_m: float = 0.001
    """A part tips when its middle is this far outside what it lies on."""
    spill_rad: float = 1.6
    """Balls leave a vessel that is tilted this far."""
    throw_m: float = 0.015
    """How far past the lip they fall."""
