"""The look that all figures share, and how one becomes SVG and PNG."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from orchestrator.results.schema import Results

GREY = "#6b7280"
WIDTH = 7.0  # inches: the text width of a two-column paper

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288")
_MARKERS = "osD^vP"
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.edgecolor": "#9ca3af",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#eceef1",
    "xtick.color": "#9ca3af",
    "ytick.color": "#9ca3af",
    "xtick.labelcolor": "#374151",
    "ytick.labelcolor": "#374151",
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # a $ in a variant's name is a $
    "svg.hashsalt": "bassline",  # the same results give the same bytes
}


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    svg: bytes
    png: bytes

    def files(self) -> dict[str, bytes]:
        return {f"{self.name}.svg": self.svg, f"{self.name}.png": self.png}


@contextmanager
def style() -> Iterator[None]:
    """Apply the shared look. Figures are made and rendered inside this."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def render(name: str, caption: str, figure: Figure) -> Chart:
    svg, png = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=200)
    figure.set_layout_engine("none")  # laying out takes longer than drawing, so do it once
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return Chart(name, caption, svg.getvalue(), png.getvalue())


def looks(results: Results) -> dict[str, dict[str, Any]]:
    """Give each variant one colour and marker for all figures. Models with no graph are grey."""
    roles = {cell.variant: trial.role for trial in results.trials for cell in trial.cells}
    plain = next((variant for variant, role in roles.items() if role == "no-graph"), None)
    colours = cycle(_COLOURS)
    return {
        variant: {"color": GREY if variant == plain else next(colours), "marker": marker}
        for variant, marker in zip(roles, cycle(_MARKERS))
    }


def legend(figure: Figure, axes: Axes) -> None:
    """Name each kind of line or bar once. Matplotlib would skip names that start with _."""
    drawn: list[Any] = [*axes.lines, *axes.containers]
    marks = {mark.get_label(): mark for mark in drawn}
    figure.legend(marks.values(), [*map(short, marks)], loc="outside right upper")


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Label the rows, reading downwards."""
    axes.set_yticks(range(len(labels)), [short(label, 60) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    axes.spines["left"].set_visible(False)


def rows_height(count: int) -> float:
    return 0.75 + 0.24 * count


def short(label: str, width: int = 28) -> str:
    return "\n".join(textwrap.wrap(label, width, max_lines=2, placeholder="…"))
