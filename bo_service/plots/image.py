"""A chart as PNG, SVG or PDF. Matplotlib is used without pyplot, so no global state is touched."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize, to_rgb
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import ScalarFormatter
from PIL import Image

from bo_service.plots.chart import (
    BACKGROUND,
    BAND_OPACITY,
    COLOUR_MAP,
    COLOURS,
    RED,
    Band,
    Bars,
    Cells,
    Chart,
    Line,
    Mark,
    Markers,
    Panel,
    Scale,
)

_SHAPES = {"circle": "o", "diamond": "D", "star": "*", "x": "X", "square": "s"}
_TITLE_POINTS, _CAPTION_POINTS = 13, 9.5
_MARGIN_INCHES = 0.15
_FRAME_MILLISECONDS, _LAST_MILLISECONDS = 600, 2500


def render_image(chart: Chart, file_format: str) -> bytes:
    sheet, file = Sheet(chart, [chart], dpi=130), io.BytesIO()
    sheet.fill(chart)
    sheet.figure.savefig(file, format=file_format)
    return file.getvalue()


def render_gif(charts: Sequence[Chart]) -> bytes:
    """All frames share a palette, so that nothing flickers."""
    frames, palette = list(_pictures(charts)), _palette()
    first, *rest = (
        frame.resize(frames[-1].size).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    file, durations = io.BytesIO(), [_FRAME_MILLISECONDS] * len(rest) + [_LAST_MILLISECONDS]
    first.save(file, "gif", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()


def _pictures(charts: Sequence[Chart]) -> Iterator[Image.Image]:
    """Axes cost far more than marks, so they are drawn again only where an edit changes them."""
    for _, group in groupby(charts, lambda chart: [replace(p, marks=()) for p in chart.panels]):
        steps = list(group)
        sheet = Sheet(steps[0], charts, dpi=75)
        canvas: Any = FigureCanvasAgg(sheet.figure)
        canvas.draw()
        empty = canvas.copy_from_bbox(sheet.figure.bbox)
        for chart in steps:
            canvas.restore_region(empty)
            for artist in sorted(sheet.fill(chart), key=lambda artist: artist.zorder):
                sheet.figure.draw_artist(artist)
                artist.remove()
            yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _palette() -> Image.Image:
    """The colour map in fine steps, and each other colour fading into the background."""
    ramps = [colormaps[COLOUR_MAP](np.linspace(0, 1, 190))[:, :3]]
    for colour, ground, count in (
        ("black", "white", 26),
        (COLOURS[0], BACKGROUND, 21),
        (RED, "white", 12),
        (COLOURS[1], "white", 7),
    ):
        ramps.append(np.linspace(to_rgb(colour), to_rgb(ground), count))
    palette = Image.new("P", (1, 1))
    palette.putpalette((255 * np.vstack(ramps)).round().astype(np.uint8).tobytes())
    return palette


def _heading(chart: Chart, width: float) -> tuple[list[str], list[str]]:
    captions = [line for text in chart.captions for line in textwrap.wrap(text, int(width * 13.5))]
    return textwrap.wrap(chart.title, int(width * 8.5)), captions


def _labels(chart: Chart) -> set[str]:
    marks = (mark for panel in chart.panels for mark in panel.marks)
    return {mark.label for mark in marks if not isinstance(mark, Cells) and mark.label}


class Sheet:
    """A chart's axes, with room for the longest title, captions and legend among those `alike`."""

    def __init__(self, chart: Chart, alike: Sequence[Chart], dpi: int) -> None:
        width = max(9.0, 5.0 * chart.columns)
        headings = [_heading(other, width) for other in alike]
        self._title_height = _MARGIN_INCHES + 0.24 * max(len(lines) for lines, _ in headings)
        head = self._title_height + 0.185 * max(len(lines) for _, lines in headings) + 0.1
        longest = max((len(label) for other in alike for label in _labels(other)), default=0)
        self._across = max(1, int(width / (0.75 + 0.07 * longest)))
        foot = 0.15 + 0.24 * max(-(-len(_labels(other)) // self._across) for other in alike)
        stacked = chart.columns == 1 and chart.rows > 1
        height = head + chart.rows * (2.9 if stacked else 4.1 if chart.columns > 1 else 4.8) + foot

        self.figure = Figure(figsize=(width, height), dpi=dpi)
        room = (0, foot / height, 1, 1 - (head + foot) / height)
        self.figure.set_layout_engine("constrained", rect=room, w_pad=0.1, h_pad=0.1)
        self._axes: list[Axes] = []
        for number, panel in enumerate(chart.panels, 1):
            self._axes.append(self.figure.add_subplot(chart.rows, chart.columns, number))
            _frame(self._axes[-1], panel)

    def fill(self, chart: Chart) -> list[Any]:
        """Add the heading, marks and legend, and return what was added."""
        figure, (width, height) = self.figure, self.figure.get_size_inches()
        title, captions = _heading(chart, width)
        added: list[Any] = []
        for lines, top, size, weight in (
            (title, _MARGIN_INCHES, _TITLE_POINTS, "bold"),
            (captions, self._title_height + 0.04, _CAPTION_POINTS, "normal"),
        ):
            place, text = (_MARGIN_INCHES / width, 1 - top / height), _plain("\n".join(lines))
            added.append(figure.text(*place, text, va="top", size=size, weight=weight))
        legend: dict[str, Any] = {}
        for axes, panel in zip(self._axes, chart.panels, strict=True):
            for mark in panel.marks:
                added.append(_draw(axes, mark, panel))
                if not isinstance(mark, Cells) and mark.label:
                    legend.setdefault(_plain(mark.label), added[-1])
        if legend:
            style: dict[str, Any] = {
                "loc": "lower center",
                "facecolor": BACKGROUND,
                "edgecolor": "none",
            }
            added.append(figure.legend(legend.values(), legend, ncols=self._across, **style))
        return added


def _plain(text: str) -> str:
    """Matplotlib reads what stands between dollar signs as mathematics, and SVG has no place for
    control characters."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text).replace("$", r"\$")


def _norm(scale: Scale) -> Normalize:
    return (LogNorm if scale.log else Normalize)(*scale.limits or ())


def _draw(axes: Axes, mark: Mark, panel: Panel) -> Any:
    match mark:
        case Cells(x, y, values):
            assert panel.colours and panel.colours.limits
            norm, values = _norm(panel.colours), values.clip(*panel.colours.limits)
            return axes.pcolormesh(x, y, values, norm=norm, cmap=COLOUR_MAP, rasterized=True)
        case Line(_, x, y, colour, dashed, width):
            outline = [withStroke(linewidth=3, foreground="white")] if dashed else []
            style = "--" if dashed else "-"
            return axes.plot(x, y, style, color=colour, linewidth=width, path_effects=outline)[0]
        case Band(_, x, low, high, colour):
            return axes.fill_between(x, low, high, color=colour, alpha=BAND_OPACITY, linewidth=0)
        case Bars(_, y, lengths, thickness, colour):
            return axes.barh(y, lengths, thickness, color=colour)
        case Markers(_, across, up, symbol):
            return axes.plot(
                across,
                up,
                _SHAPES[symbol.shape],
                markersize=symbol.size,
                markerfacecolor=symbol.fill or "none",
                markeredgecolor=symbol.edge,
                markeredgewidth=min(1, symbol.size / 6.5) * (0.9 if symbol.fill else 1.6),
                # Searches often end on the edge of a range, where half a marker would be lost.
                clip_on=False,
                in_layout=False,
                zorder=3,
            )[0]


def _frame(axes: Axes, panel: Panel) -> None:
    # Without `y`, Matplotlib measures both axes each time that it places the title.
    axes.set_title(_plain(textwrap.fill(panel.title, 48, max_lines=2)), size=11, pad=11, y=1)
    axes.set_facecolor(BACKGROUND)
    axes.spines[:].set_visible(False)
    if panel.y.log:
        axes.set_yscale("log")
    for axis, scale in ((axes.xaxis, panel.x), (axes.yaxis, panel.y)):
        axis.set_label_text(_plain(textwrap.fill(scale.title, 40, max_lines=2)))
        if scale.ticks is not None:
            places = [place for place, _ in scale.ticks]
            axis.set_ticks(places, [_plain(text) for _, text in scale.ticks])
        elif isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            # Matplotlib leaves room for short labels only, so 450000 becomes 4.5 and a factor.
            formatter.set_powerlimits((-4, 4))
    if sum(len(text) + 1 for _, text in panel.x.ticks or ()) > 42:
        for label in axes.get_xticklabels():
            label.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")
    if panel.x.limits:
        axes.set_xlim(panel.x.limits)
    if panel.y.limits:
        axes.set_ylim(panel.y.limits)
    if panel.colours:
        shades = ScalarMappable(_norm(panel.colours), COLOUR_MAP)
        axes.figure.colorbar(shades, ax=axes, pad=0.025).outline.set(visible=False)
    else:
        axes.grid(color="white")
        axes.set_axisbelow(True)
