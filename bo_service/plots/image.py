"""A chart as PNG, SVG or PDF. Matplotlib is used without pyplot, so no global state is touched."""

import io
import textwrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from bo_service.plots.chart import (
    BACKGROUND,
    BAND_OPACITY,
    COLOUR_MAP,
    Band,
    Cells,
    Chart,
    Line,
    Mark,
    Markers,
    Panel,
)

_SHAPES = {"circle": "o", "diamond": "D", "star": "*", "x": "X", "square": "s"}
_TITLE_POINTS, _CAPTION_POINTS = 13, 9.5
_MARGIN_INCHES = 0.15


def render_image(chart: Chart, file_format: str) -> bytes:
    width = max(9.0, 5.0 * chart.columns)
    title = textwrap.wrap(chart.title, int(width * 8.5))
    captions = [line for text in chart.captions for line in textwrap.wrap(text, int(width * 13.5))]
    title_height = _MARGIN_INCHES + 0.24 * len(title)
    head = title_height + 0.185 * len(captions) + 0.1
    stacked = chart.columns == 1 and chart.rows > 1
    height = head + chart.rows * (2.9 if stacked else 4.1) + 0.5

    figure = Figure(figsize=(width, height), dpi=130)
    figure.set_layout_engine("constrained", rect=(0, 0, 1, 1 - head / height), w_pad=0.1, h_pad=0.1)
    for lines, top, size, weight in (
        (title, _MARGIN_INCHES, _TITLE_POINTS, "bold"),
        (captions, title_height + 0.04, _CAPTION_POINTS, "normal"),
    ):
        place = _MARGIN_INCHES / width, 1 - top / height
        figure.text(*place, _plain("\n".join(lines)), va="top", size=size, weight=weight)
    legend: dict[str, Any] = {}
    for number, panel in enumerate(chart.panels, 1):
        axes = figure.add_subplot(chart.rows, chart.columns, number)
        for mark in panel.marks:
            artist = _draw(axes, mark, panel)
            if not isinstance(mark, Cells) and mark.label:
                legend.setdefault(_plain(mark.label), artist)
        _frame(axes, panel)
    figure.legend(
        legend.values(),
        legend,
        loc="outside lower center",
        ncols=max(1, int(width / 2)),
        facecolor=BACKGROUND,
        edgecolor="none",
    )
    file = io.BytesIO()
    figure.savefig(file, format=file_format)
    return file.getvalue()


def _plain(text: str) -> str:
    """Matplotlib reads what stands between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def _draw(axes: Axes, mark: Mark, panel: Panel) -> Any:
    match mark:
        case Cells(x, y, values):
            norm = Normalize(*panel.colours or ())
            return axes.pcolormesh(x, y, values, norm=norm, cmap=COLOUR_MAP, rasterized=True)
        case Line(_, x, y, colour, dashed):
            outline = [withStroke(linewidth=3, foreground="white")] if dashed else []
            style = "--" if dashed else "-"
            return axes.plot(x, y, style, color=colour, linewidth=1.7, path_effects=outline)[0]
        case Band(_, x, low, high, colour):
            return axes.fill_between(x, low, high, color=colour, alpha=BAND_OPACITY, linewidth=0)
        case Markers(_, across, up, symbol):
            return axes.plot(
                across,
                up,
                _SHAPES[symbol.shape],
                markersize=symbol.size,
                markerfacecolor=symbol.fill or "none",
                markeredgecolor=symbol.edge,
                markeredgewidth=0.9 if symbol.fill else 1.6,
                # Searches often end on the edge of a range, where half a marker would be lost.
                clip_on=False,
                in_layout=False,
                zorder=3,
            )[0]


def _frame(axes: Axes, panel: Panel) -> None:
    axes.set_title(_plain(textwrap.fill(panel.title, 48, max_lines=2)), size=11, pad=11)
    axes.set_facecolor(BACKGROUND)
    axes.spines[:].set_visible(False)
    for axis, scale in ((axes.xaxis, panel.x), (axes.yaxis, panel.y)):
        axis.set_label_text(_plain(textwrap.fill(scale.title, 40, max_lines=2)))
        if scale.ticks is not None:
            places = [place for place, _ in scale.ticks]
            axis.set_ticks(places, [_plain(text) for _, text in scale.ticks])
    if sum(len(text) + 1 for _, text in panel.x.ticks or ()) > 42:
        for label in axes.get_xticklabels():
            label.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")
    if panel.x.limits:
        axes.set_xlim(panel.x.limits)
    if panel.y.limits:
        axes.set_ylim(panel.y.limits)
    if panel.colours:
        shades = ScalarMappable(Normalize(*panel.colours), COLOUR_MAP)
        axes.figure.colorbar(shades, ax=axes, pad=0.025).outline.set(visible=False)
    else:
        axes.grid(color="white")
        axes.set_axisbelow(True)
