"""Render Matplotlib figures as SVG, for the admin panel and for reports."""

import io
import threading
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# The panel's green and amber, then the Matplotlib colors that contrast with them.
_COLORS = [
    "#2f8f77",
    "#e5a63b",
    *(f"tab:{name}" for name in ("blue", "red", "purple", "brown", "pink", "gray", "olive", "cyan")),
]
_STYLE: Any = {
    # Let the browser render text, in any script, and do not parse a label such as "$5" as math.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "geniusfilter",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=_COLORS),
    "grid.color": "#e4e7eb",
    "legend.frameon": False,
}
# `rc_context` changes global state.
_style_lock = threading.Lock()


def render_svg(draw: Callable[[Axes], None], size: tuple[float, float], layout: Any = "constrained") -> bytes:
    """Return the figure that `draw` plots, on a transparent background. `size` is in inches."""
    with _style_lock, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure, output = Figure(size, layout=layout), io.BytesIO()
        draw(figure.add_subplot())
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(output, format="svg", transparent=True, metadata=no_metadata)
    return output.getvalue()
