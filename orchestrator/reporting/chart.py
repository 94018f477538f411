"""The style that all figures share, and rendering a figure to SVG, PNG and PDF."""

import io
import textwrap
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle, pairwise
from typing import Any, TypedDict

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from orchestrator.evaluation.results.schema import Results

GREY = "#6b7280"
SHIFT_NOTE = " Variants are moved a little sideways, so that ties show."
DPI = 200
WIDTH = 7.0  # inches: the text width of a two-column paper

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288")
_MARKERS = "osD^vP"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (8, 2)), (0, (2, 2.5)))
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
    "figure.constrained_layout.use": False,  # or `render` could not take the engine away
    "figure.autolayout": False,
    "text.parse_math": False,  # a $ in a variant's name is a $
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "bassline",  # the same results give the same bytes
}


class Marker(TypedDict):
    """How a series is told from the others, as keyword arguments of `Axes.plot`."""

    color: str
    marker: str


@dataclass(frozen=True)
class Chart:
    """A rendered figure."""

    name: str
    caption: str
    svg: bytes
    png: bytes
    pdf: bytes  # or empty

    def files(self) -> dict[str, bytes]:
        return {
            f"{self.name}.{suffix}": content
            for suffix, content in {"svg": self.svg, "png": self.png, "pdf": self.pdf}.items()
            if content
        }


@contextmanager
def style() -> Iterator[None]:
    """Apply the shared style. Figures are made and rendered inside this context."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def new_figure(height: float, width: float = WIDTH) -> Figure:
    """Make a figure, sized in inches, whose parts Matplotlib will lay out."""
    return Figure((width, height), layout="constrained")


def render(name: str, caption: str, figure: Figure, *, for_papers: bool = False) -> Chart:
    """Lay a figure out once, and draw it for each format. A PDF takes as long as the rest."""
    if engine := figure.get_layout_engine():
        FigureCanvasAgg(figure)
        figure.set_dpi(DPI)
        engine.execute(figure)
    # `savefig` makes a dry run of any figure that has an engine, even the placeholder "none".
    figure.set_layout_engine(None)
    svg, png, pdf = io.BytesIO(), io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=DPI)
    figure.savefig(svg, format="svg", metadata={"Date": None})
    if for_papers:
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Chart(name, caption, svg.getvalue(), png.getvalue(), pdf.getvalue())


@lru_cache(64)
def render_cached(draw: Callable[..., Chart], *data: Hashable) -> Chart:
    """Call `draw(*data)`, unless this process has already drawn the same data.

    A run builds its report after every trial and again at the end, and drawing takes nearly all
    of that time. `draw` must depend on its arguments alone.
    """
    return draw(*data)


def variant_markers(results: Results) -> dict[str, Marker]:
    """Give each variant one colour and marker for all figures. Models with no graph are grey."""
    roles = {cell.variant: trial.role for trial in results.trials for cell in trial.cells}
    no_graph = next((variant for variant, role in roles.items() if role == "no-graph"), None)
    colours = cycle(_COLOURS)
    return {
        variant: Marker(color=GREY if variant == no_graph else next(colours), marker=shape)
        for variant, shape in zip(roles, cycle(_MARKERS))
    }


def nth_marker(index: int) -> Marker:
    """Give the colour and marker of a panel's nth line, for lines that are not variants."""
    return Marker(color=_COLOURS[index % len(_COLOURS)], marker=_MARKERS[index % len(_MARKERS)])


def dashes(index: int) -> Any:
    return _DASHES[index % len(_DASHES)]


def plot_variant(
    axes: Axes, results: Results, variant: str, xs: Sequence[float], ys: Sequence[float]
) -> Line2D:
    """Draw a variant's line with its own dashes."""
    markers = variant_markers(results)
    index = list(markers).index(variant)
    [line] = axes.plot(xs, ys, label=variant, ls=dashes(index), lw=1.3, **markers[variant])
    move_aside(axes, [line], index, len(markers))
    return line


def move_aside(axes: Axes, artists: Sequence[Artist], index: int, count: int) -> None:
    """Move the marks of one of `count` lines sideways, so that they hide no other's."""
    points = min(5.5, 24 / count) * (index - (count - 1) / 2)
    shift = ScaledTranslation(points / 72, 0, axes.figure.dpi_scale_trans)
    for artist in artists:
        artist.set_transform(axes.transData + shift)
    axes.margins(x=0.12)


def mark_values(axes: Axes, positions: Sequence[float], labels: Sequence[str]) -> None:
    """Put a tick at each value of a setting, slanted if the labels would touch."""
    gap = min((b - a for a, b in pairwise(positions)), default=1) / (
        positions[-1] - positions[0] or 1
    )
    crowded = axes.get_xscale() == "linear" and gap * 27 < max(map(len, labels))
    slant: dict[str, Any] = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(positions, labels, **(slant if crowded else {}))
    axes.minorticks_off()


def legend(
    figure: Figure, axes: Axes, notes: Mapping[str, str] | None = None, last: str = ""
) -> None:
    """Add a legend with one entry for each label, and the one labelled `last` at its end.

    The entries are listed by hand, because Matplotlib would skip labels that start with _.
    """
    artists: list[Any] = [*axes.lines, *axes.containers]
    artists.sort(key=lambda artist: artist.get_label() == last)
    handles = {artist.get_label(): artist for artist in artists}
    labels = [f"{wrapped(name, 20)}\n{(notes or {}).get(name, '')}".strip() for name in handles]
    figure.legend(handles.values(), labels, loc="outside right upper", handlelength=2.8, fontsize=8)


def footnote(figure: Figure, text: str) -> None:
    """Put a note in the image itself, which goes into papers without its caption."""
    if text:
        figure.supxlabel(text.strip(), size=8)


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Label the rows, reading downwards."""
    axes.set_yticks(range(len(labels)), [wrapped(label, 60) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    axes.spines["left"].set_visible(False)


def rows_height(count: int) -> float:
    """Give the height, in inches, of a figure with `count` rows."""
    return 0.75 + 0.24 * count


def wrapped(label: str, width: int = 28, lines: int = 2) -> str:
    """Wrap a label to at most `lines` lines, and truncate the rest."""
    return "\n".join(textwrap.wrap(label, width, max_lines=lines, placeholder="…"))
