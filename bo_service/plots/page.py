"""A chart as one HTML page. It holds Plotly's script, so it works offline."""

import html
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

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
    Scale,
)

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
body {{ font: 15px/1.4 system-ui, sans-serif; margin: 1em auto; padding: 0 1em; max-width: {em}em }}
h1 {{ font-size: 1.3em }}
p {{ margin: 0.2em 0 }}
</style>
<h1>{title}</h1>
{captions}
{plot}
</html>
"""
_CONFIG = {"displaylogo": False, "showSendToCloud": False, "responsive": True}


def render_page(chart: Chart) -> str:
    plot = plotly_figure(chart).to_html(
        config=_CONFIG, include_plotlyjs=True, full_html=False, div_id="chart"
    )
    return _PAGE.format(
        title=html.escape(chart.title),
        captions="\n".join(f"<p>{html.escape(caption)}</p>" for caption in chart.captions),
        plot=plot,
        em=max(60, 34 * chart.columns),
    )


def plotly_figure(chart: Chart) -> Any:
    """The panels and the legend, without the title and captions."""
    figure = make_subplots(
        chart.rows,
        chart.columns,
        subplot_titles=[_plain(panel.title) for panel in chart.panels],
        horizontal_spacing=0.36 / chart.columns,
        vertical_spacing=0.28 / chart.rows,
    )
    listed = {""}
    for index, panel in enumerate(chart.panels):
        row, column = (place + 1 for place in divmod(index, chart.columns))
        for mark in panel.marks:
            trace = _trace(mark)
            if isinstance(mark, Cells):
                trace.update(coloraxis=_colour_axis(index))
            else:
                label = _plain(mark.label)
                trace.update(name=label, legendgroup=label, showlegend=label not in listed)
                listed.add(label)
            if isinstance(mark, Line) and mark.dashed:
                outline = {"color": "white", "dash": "solid", "width": 3}
                figure.add_trace(go.Scatter(trace, line=outline, showlegend=False), row, column)
            figure.add_trace(trace, row, column)
        place = figure.get_subplot(row, column)
        for axis, scale in ((place.xaxis, panel.x), (place.yaxis, panel.y)):
            axis.update(_axis(scale), showgrid=panel.colours is None)
        if panel.colours:
            figure.update_layout({_colour_axis(index): _colours(panel, place)})
    figure.update_annotations(yshift=8)
    return figure.update_layout(
        template="plotly_white",
        plot_bgcolor=BACKGROUND,
        height=130 + 400 * chart.rows,
        margin={"t": 60, "l": 60, "r": 60},
        legend={"orientation": "h", "y": -0.18 / chart.rows, "bgcolor": BACKGROUND},
    )


def _plain(text: str) -> str:
    """Plotly reads tags in its text, and mathematics between dollar signs."""
    return html.escape(text, quote=False).replace("$", "&#36;")


def _trace(mark: Mark) -> Any:
    match mark:
        case Cells(x, y, values, columns, rows):
            text = [
                [
                    _plain(f"{column}, {row}: {v:.4g}")
                    for column, v in zip(columns, line, strict=True)
                ]
                for row, line in zip(rows, values, strict=True)
            ]
            return go.Heatmap(x=x, y=y, z=values, text=text, hoverinfo="text", hoverongaps=False)
        case Line(_, x, y, colour, dashed):
            line = {"color": colour, "dash": "dash" if dashed else "solid"}
            return go.Scatter(
                x=x, y=y, mode="lines", line=line, hoverinfo="skip" if dashed else "y"
            )
        case Band(_, x, low, high, colour):
            return go.Scatter(
                x=np.concatenate([x, x[::-1]]),
                y=np.concatenate([low, high[::-1]]),
                mode="none",
                fill="toself",
                fillcolor=colour,
                opacity=BAND_OPACITY,
                hoverinfo="skip",
            )
        case Markers(_, across, up, symbol, names):
            marker = {
                "symbol": symbol.shape if symbol.fill else f"{symbol.shape}-open",
                "color": symbol.fill or symbol.edge,
                "size": 1.3 * symbol.size,
                "line": {"color": symbol.edge, "width": 1 if symbol.fill else 2},
            }
            return go.Scatter(
                x=across,
                y=up,
                mode="markers",
                marker=marker,
                text=[_plain(name) for name in names],
                hoverinfo="text",
                cliponaxis=False,
            )


def _axis(scale: Scale) -> dict[str, Any]:
    axis: dict[str, Any] = {
        "title": {"text": _plain(scale.title), "standoff": 6},
        "range": scale.limits,
        "zeroline": False,
        "gridcolor": "white",
        "exponentformat": "e",
    }
    if scale.ticks is not None:
        axis["tickvals"] = [place for place, _ in scale.ticks]
        axis["ticktext"] = [_plain(text) for _, text in scale.ticks]
    return axis


def _colour_axis(index: int) -> str:
    return f"coloraxis{index + 1 if index else ''}"


def _colours(panel: Panel, place: Any) -> dict[str, Any]:
    (low, high), (bottom, top) = panel.colours or (0, 1), place.yaxis.domain
    bar = {"x": place.xaxis.domain[1], "y": (bottom + top) / 2, "len": top - bottom}
    bar |= {"thickness": 12, "ypad": 0, "exponentformat": "e"}
    return {"colorscale": COLOUR_MAP, "cmin": low, "cmax": high, "colorbar": bar}
