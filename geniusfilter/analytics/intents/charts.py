"""Render SVG charts of dwell times and session clusters. Figure numbers refer to Hofgesang 2006."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter

from clustering.common.formatting import replace_control_characters
from geniusfilter.utils.plotting import render_svg

# The fields of a `LogStatistics`.
StatisticsRow = dict[str, Any]

MAX_DISTRIBUTION_SECONDS = 120
_MAX_LABEL_LENGTH = 28
_FIGURE_SIZE = (4.6, 3.1)


def plot_distribution(rows: Sequence[StatisticsRow]) -> bytes:
    """Plot the distribution of dwell times (figure 1)."""

    def draw_series(axes: Axes, row: StatisticsRow) -> None:
        counts = np.array(row["plots"]["histogram"])
        plotted_counts = np.pad(counts, (0, MAX_DISTRIBUTION_SECONDS))[: MAX_DISTRIBUTION_SECONDS + 1]
        axes.plot(plotted_counts / max(counts.sum(), 1), linewidth=1.2)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))

    return _plot_rows(rows, draw_series, "Seconds on the page", "Share of timed views")


def plot_ranks(rows: Sequence[StatisticsRow]) -> bytes:
    """Plot the frequency of dwell times by rank (figure 2). Zipf's law would give a straight line."""

    def draw_series(axes: Axes, row: StatisticsRow) -> None:
        counts = sorted(filter(None, row["plots"]["histogram"]), reverse=True)
        axes.plot(range(1, len(counts) + 1), counts, linewidth=1.2)

    return _plot_rows(rows, draw_series, "Rank of a time, commonest first", "Views", log_axes="xy")


def plot_time_by_frequency(rows: Sequence[StatisticsRow]) -> bytes:
    """Plot each page's mean dwell time against its views (figure 6)."""

    def draw_series(axes: Axes, row: StatisticsRow) -> None:
        axes.plot(*np.reshape(row["plots"]["pages"], (-1, 2)).T, ".", alpha=0.6, markeredgewidth=0)

    return _plot_rows(rows, draw_series, "Views of a page", "Mean seconds on it", log_axes="x")


def plot_profile(profile: Sequence[tuple[str, float]], color_index: int | None) -> bytes:
    """Plot a cluster's `profile` as bars (figures 3 and 4), in gray if `color_index` is None."""
    profile = [(name, ratio) for name, ratio in profile if ratio >= profile[0][1] / 100]

    def draw_axes(axes: Axes) -> None:
        names, ratios = zip(*profile, strict=True)
        bars = axes.barh(
            range(len(profile)), ratios, color="0.55" if color_index is None else f"C{color_index}"
        )
        axes.bar_label(bars, [f"{ratio:.0%}" for ratio in ratios], padding=3)
        axes.set_yticks(range(len(profile)), list(map(_truncate_label, names)))
        axes.set(xlim=(0, 1.25), xticks=[], ylim=(len(profile) - 0.4, -0.6))
        axes.spines["bottom"].set_visible(False)
        axes.set_position((0.44, 0, 0.56, 1))

    return render_svg(draw_axes, (_FIGURE_SIZE[0], 0.1 + 0.24 * len(profile)), layout=None)


def plot_session_map(points: Sequence[Sequence[float]]) -> bytes:
    """Plot `points`, which are rows of (x, y, cluster label)."""

    def draw_axes(axes: Axes) -> None:
        x, y, groups = np.array(points).T
        for group in np.unique(groups).astype(int):
            is_member = groups == group
            axes.plot(x[is_member], y[is_member], ".", color=f"C{group}", alpha=0.5, markeredgewidth=0)
            center = (float(np.median(x[is_member])), float(np.median(y[is_member])))
            axes.annotate(str(group + 1), center, xytext=(4, 4), textcoords="offset points", weight="bold")
        axes.set(xticks=[], yticks=[], xlabel="First dimension", ylabel="Second dimension")

    return render_svg(draw_axes, _FIGURE_SIZE)


DWELL_TIME_PLOTS = {
    "distribution": plot_distribution,
    "ranks": plot_ranks,
    "frequency": plot_time_by_frequency,
}


def _plot_rows(
    rows: Sequence[StatisticsRow],
    draw_series: Callable[[Axes, StatisticsRow], None],
    x_label: str,
    y_label: str,
    log_axes: str = "",
) -> bytes:
    def draw_axes(axes: Axes) -> None:
        for row in rows:
            draw_series(axes, row)
        axes.set(xlabel=x_label, ylabel=y_label)
        for name in log_axes if any(row["prepared"]["count"] for row in rows) else "":
            axes.set(**{f"{name}scale": "log"})
            getattr(axes, f"{name}axis").set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
            getattr(axes, f"{name}axis").set_minor_formatter(NullFormatter())
        if len(rows) > 1:
            # Without the space, Matplotlib omits a label that starts with an underscore.
            axes.legend(axes.lines, [f" {_truncate_label(row['name'])}" for row in rows], loc="upper right")

    return render_svg(draw_axes, _FIGURE_SIZE)


def _truncate_label(label: str) -> str:
    return replace_control_characters(
        label if len(label) <= _MAX_LABEL_LENGTH else f"…{label[1 - _MAX_LABEL_LENGTH :]}"
    )
