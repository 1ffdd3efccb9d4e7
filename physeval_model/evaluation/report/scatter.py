"""Hardware's success rates against the imagined ones: a panel for each task."""

from physeval_model.evaluation.report.templates import render
from physeval_model.evaluation.statistics.figures import Fidelity

COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"
"""Okabe and Ito's, which colour-blind readers tell apart."""
SHAPES = (
    "M-5.5 0a5.5 5.5 0 1 0 11 0a5.5 5.5 0 1 0-11 0z",
    "M-5-5h10v10h-10z",
    "M0-7l6.5 11.5h-13z",
    "M0-7l7 7-7 7-7-7z",
    "M0 7l6.5-11.5h-13z",
    "M-2.2-6.5h4.4v4.3h4.3v4.4h-4.3v4.3h-4.4v-4.3h-4.3v-4.4h4.3z",
)


def scatter_svg(fidelity: Fidelity, hardware: str = "hardware") -> str:
    """A whole SVG file, on white. `hardware` is what the horizontal axis is called."""
    policies = sorted({point.policy for task in fidelity.tasks.values() for point in task.points})
    marks = {name: (SHAPES[i % len(SHAPES)], COLOURS[i % len(COLOURS)]) for i, name in enumerate(policies)}
    return render("scatter.svg", tasks=fidelity.tasks, marks=marks, hardware=hardware)
