"""Formats ratios and job titles for the panel."""

from geniusfilter.jobs.registry import get_tasks
from geniusfilter.models import Job


def format_percent(ratio: float | None) -> str:
    return "–" if ratio is None else f"{ratio:.0%}"


def get_job_title(job: Job) -> str:
    task = get_tasks().get(job.task)
    return task.title if task else job.task


def format_percentage_points(difference: float) -> str:
    """Format `difference`, between two ratios, in percentage points: 0.025 is "2.5 more"."""
    points = round(100 * difference, 1)
    return f"{abs(points)} {'fewer' if points < 0 else 'more'}" if points else "no more and no fewer"
