"""A chart as Plotly's JSON. It is written directly: Plotly's Python objects take longer to check a
figure than the GP takes to compute it."""

import html
import math
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bo_service.plots.chart import (
    BACKGROUND,
    BAND_OPACITY,
    COLOUR_MAP,
    INK,
    PLACES,
    Band,
    Bars,
    Cells,
    Chart,
    Line,
    Mark,
    Markers,
    Panel,
    Scale,
    with_gaps,
)

Json = dict[str, Any]
# In pixels. Where labels need more room than the margins give, Plotly draws everything again.
PANEL, BETWEEN_ROWS, TOP, BOTTOM, LEFT, ABOVE_LEGEND = 336, 115, 48, 104, 68, 62
SHORT_TICK, AXIS_TITLE = 7, 44
# Unless labels may stick out, Plotly measures each one at each drawing.
_TICKS = {"exponentformat": "e", "minexponent": 6, "ticklabeloverflow": "allow"}


def plotly_json(chart: Chart, columns: int | None = None) -> Json:
    """The panels and the legend, without the title and captions."""
    chart = replace(chart, columns=max(1, min(columns or chart.columns, len(chart.panels))))
    height = chart.rows * (PANEL + BETWEEN_ROWS) - BETWEEN_ROWS
    # Maps all have the same axes, so a row of them names its y axis once.
    maps = chart.panels[0].colours is not None
    gap = (0.26 if maps else 0.22) / chart.columns if chart.columns > 1 else 0
    width = (1 + gap) / chart.columns - gap
    layout: Json = {
        "height": TOP + height + BOTTOM,
        "margin": {"t": TOP, "b": BOTTOM, "l": LEFT, "r": 64 if maps else 24},
        "font": {"family": "system-ui, sans-serif", "color": INK},
        "plot_bgcolor": BACKGROUND,
        "hovermode": "closest",
        "barmode": "overlay",
        "showlegend": True,
        "legend": {"orientation": "h", "bgcolor": BACKGROUND, "x": 0} | _legend(chart, height),
        "annotations": [],
    }
    data, listed = [], {""}
    for index, panel in enumerate(chart.panels):
        row, column = divmod(index, chart.columns)
        left, top = column * (width + gap), 1 - row * (PANEL + BETWEEN_ROWS) / height
        across, up = [left, min(1, left + width)], [max(0, top - PANEL / height), top]
        own = str(index + 1) if index else ""
        grid = {"showgrid": panel.colours is None}
        layout[f"xaxis{own}"] = _axis(panel.x) | grid | {"domain": across, "anchor": f"y{own}"}
        layout[f"yaxis{own}"] = _axis(panel.y) | grid | {"domain": up, "anchor": f"x{own}"}
        if maps and column:
            layout[f"yaxis{own}"] |= {"title": {"text": ""}, "showticklabels": False}
        layout["annotations"].append(
            {"text": _wrapped(panel.title, 40), "x": left + width / 2, "y": top, "yshift": 6}
            | {"xref": "paper", "yref": "paper", "xanchor": "center", "yanchor": "bottom"}
            | {"showarrow": False, "font": {"size": 14}}
        )
        if panel.colours:
            layout[f"coloraxis{own}"] = _colours(panel.colours, across[1], up)
        for mark in panel.marks:
            for trace in _traces(mark, panel):
                trace |= {"xaxis": f"x{own}", "yaxis": f"y{own}"}
                if isinstance(mark, Cells):
                    trace["coloraxis"] = f"coloraxis{own}"
                else:
                    label = _plain(mark.label)
                    trace |= {"name": label, "legendgroup": label}
                    if trace.setdefault("showlegend", label not in listed):
                        listed.add(label)
                data.append(trace)
    return {"data": data, "layout": layout}


def _legend(chart: Chart, height: int) -> Json:
    """Long labels may be tilted to any depth, so beneath them Plotly must find the place."""
    scales = [panel.x for panel in chart.panels]
    longest = max((len(text) for scale in scales for _, text in scale.ticks or ()), default=0)
    if longest > SHORT_TICK or any(len(scale.title) > AXIS_TITLE for scale in scales):
        return {"y": 0, "yref": "container", "yanchor": "bottom"}
    return {"y": -ABOVE_LEGEND / height, "yanchor": "top"}


def _plain(text: str) -> str:
    """Plotly reads tags in its text, mathematics between dollar signs, and `%{...}` in hovers."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


@lru_cache(maxsize=4096)
def _hover(name: str) -> str:
    """A trial has the same name in every panel, and at every step of a player."""
    return _plain(name).replace(", ", "<br>")


def _wrapped(text: str, width: int, lines: int = 2) -> str:
    parts = [text] if len(text) <= width else textwrap.wrap(text, width, max_lines=lines)
    return "<br>".join(map(_plain, parts))


def _numbers(values: ArrayLike, decimals: int | None = None) -> Any:
    array = np.asarray(values, dtype=float)
    return with_gaps(array if decimals is None else array.round(decimals))


def _along(values: ArrayLike, scale: Scale, digits: int = 6) -> Any:
    """To that many digits of the scale's length, which keeps the JSON short."""
    if scale.log or not scale.limits:
        return _numbers(values)
    decimals = digits - math.ceil(math.log10(abs(scale.limits[1] - scale.limits[0])))
    return _numbers(values, PLACES if scale.names else decimals if 0 <= decimals < 20 else None)


def _traces(mark: Mark, panel: Panel) -> Iterator[Json]:
    x_name, y_name = (_plain(s.title.removesuffix(" (log scale)")) for s in (panel.x, panel.y))
    if isinstance(mark, Cells):
        hover = f"{x_name} = %{{x}}<br>{y_name} = %{{y}}<br>"
        yield _cells(mark, panel, hover)
        return
    if isinstance(mark, Bars):
        yield {"type": "bar", "orientation": "h", "width": mark.thickness} | {
            "x": _along(mark.lengths, panel.x),
            "y": _numbers(mark.y),
            "marker": {"color": mark.colour},
            "hovertemplate": "%{y}: %{x:.3g}<extra></extra>",
        }
        return
    x, y = (mark.x, mark.y) if not isinstance(mark, Band) else _outline(mark)
    trace = {"type": "scatter", "x": _along(x, panel.x), "y": _along(y, panel.y)}
    match mark:
        case Line(colour=colour, dashed=True):
            trace |= {"mode": "lines", "hoverinfo": "skip"}
            yield trace | {"line": {"color": "white", "width": 3}, "showlegend": False}
            yield trace | {"line": {"color": colour, "dash": "dash"}}
        case Line(colour=colour, width=width):
            hover = f"{x_name} = %{{x}}<br>%{{y:.5~g}}<extra></extra>"
            line = {"color": colour, "width": 1.2 * width}
            yield trace | {"mode": "lines", "line": line, "hovertemplate": hover}
        case Band(colour=colour):
            fill = {"fill": "toself", "fillcolor": colour, "opacity": BAND_OPACITY}
            yield trace | fill | {"mode": "none", "hoverinfo": "skip"}
        case Markers(symbol=symbol, names=names, trials=trials):
            edge = min(1, symbol.size / 6.5) * (1 if symbol.fill else 2)
            marker = {
                "symbol": symbol.shape if symbol.fill else f"{symbol.shape}-open",
                "color": symbol.fill or symbol.edge,
                "size": 1.3 * symbol.size,
                "line": {"color": symbol.edge, "width": edge},
            }
            trace |= {"mode": "markers", "marker": marker, "cliponaxis": False, "hoverinfo": "text"}
            trace["text"] = list(map(_hover, names))
            yield trace | ({"customdata": list(trials)} if trials else {})


def _outline(band: Band) -> tuple[Any, Any]:
    known = np.isfinite(band.low) & np.isfinite(band.high)
    x, low, high = band.x[known], band.low[known], band.high[known]
    return np.concatenate([x, x[::-1]]), np.concatenate([low, high[::-1]])


def _cells(cells: Cells, panel: Panel, hover: str) -> Json:
    assert panel.colours
    trace = {"type": "heatmap", "hoverongaps": False}
    trace |= {"x": _numbers(cells.x, PLACES), "y": _numbers(cells.y, PLACES)}
    if not panel.colours.log:
        z = _along(cells.values, panel.colours, 5)
        return trace | {"z": z, "hovertemplate": f"{hover}%{{z:.5~g}}<extra></extra>"}
    z = _numbers(np.log10(cells.values.clip(1e-300)), 3)
    return trace | {"z": z, "hovertemplate": f"{hover}10<sup>%{{z:.2f}}</sup><extra></extra>"}


def _axis(scale: Scale) -> Json:
    axis: Json = {"title": {"text": _wrapped(scale.title, AXIS_TITLE), "standoff": 6}}
    axis |= {"type": "log" if scale.log else "linear", "zeroline": False, "gridcolor": "white"}
    axis |= _TICKS | {"ticklabelstandoff": 4, "automargin": True}
    if scale.limits:
        axis["range"] = _numbers(np.log10(scale.limits) if scale.log else scale.limits)
    if scale.ticks is not None:
        axis["tickvals"] = [float(place) for place, _ in scale.ticks]
        axis["ticktext"] = [_plain(text) for _, text in scale.ticks]
    if scale.names:
        # Plotly looks up what it would have written, in which a minus is "−".
        axis["hoverformat"] = f".{PLACES + 1}f"
        axis["labelalias"] = {
            f"{place:.{PLACES + 1}f}".replace("-", "−"): _plain(text) for place, text in scale.names
        }
    return axis


def _colours(scale: Scale, right: float, up: list[float]) -> Json:
    assert scale.limits
    low, high = _numbers(np.log10(scale.limits) if scale.log else scale.limits)
    bar: Json = {"x": right, "y": sum(up) / 2, "len": up[1] - up[0], "thickness": 12}
    bar |= _TICKS | {"xpad": 6, "ypad": 0, "outlinewidth": 0}
    if scale.log:
        powers = list(range(math.ceil(low), math.floor(high) + 1))
        bar |= {"tickvals": powers, "ticktext": [f"{10.0**power:g}" for power in powers]}
    return {"colorscale": COLOUR_MAP.title(), "cmin": low, "cmax": high, "colorbar": bar}
