"""A study's report: one page that works offline, its figures as JSON, and its episodes as CSV."""

from physeval_model.evaluation.report.files import write_report
from physeval_model.evaluation.report.scatter import scatter_svg

__all__ = ["scatter_svg", "write_report"]
