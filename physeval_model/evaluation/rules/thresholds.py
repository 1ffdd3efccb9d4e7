"""Every number of the rules that was tuned for agreement with the twin."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    press_cosine: float = 0.62
    """A hand is stopped by a surface whose normal is this near the vertical. Any other, it pushes."""
    splay: float = 0.6
    """How far an arm slides away from its base, for each metre that it is held up."""
    bite_m: float = 0.004
    """Fingers slip off a part unless they reach this far below its top."""
    droop_ratio: float = 4.0
    """A part droops in one hand when its middle is this many bites away."""
    droop_rad: float = 0.4
    """How far it then droops."""
    pinch_cosine: float = 0.87
    """Fingers hold surfaces whose normals are this near the way that they close."""
    square_rad: float = 0.4
    """Closing fingers turn a part flat against them from up to this angle."""
    tear_m: float = 0.03
    """When two hands on one part move this much apart or together, one loses it."""
    flat_m: float = 0.001
    """All that is this near the deepest point of a push takes part in it."""
    stick: float = 1.0
    """How far a pushed point follows the pusher sideways, for each metre that it is pushed ahead."""
    gyration: float = 0.8
    """The lever of the table's friction, as a share of a part's radius. The smaller, the more a pushed part turns."""
    tip_ratio: float = 2.5
    """A part tips when it is pushed at this many times its half width above its base."""
    roll_ratio: float = 2.0
    """A part that is pressed and dragged tips when it is touched this many times higher than in from its edge."""
    teeter_m: float = 0.003
    """A part that is being tipped goes over once its middle is this near to being above its edge."""
    knock_ratio: float = 3.0
    """As `tip_ratio`, when a falling part strikes it."""
    slope_cosine: float = 0.75
    """A part slides off a surface whose normal is further from the vertical."""
    overhang_m: float = 0.0003
    """A part tips when its middle is this far outside what it lies on."""
    spill_rad: float = 1.8
    """Balls leave a vessel that is tilted this far."""
    throw_m: float = 0.015
    """How far past the lip they fall."""
