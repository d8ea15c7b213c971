"""What users hold: a view's data, and the files that can be made of it."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bo_service.core.errors import InputError
from bo_service.plots.chart import Chart

SUFFIXES = (".png", ".svg", ".pdf", ".html", ".json")


@dataclass(frozen=True, repr=False)
class Figure:
    """`data` is a dataclass of plain values, and `chart` is how it is drawn. A view that moves has
    `frames`, which gives the charts that lead up to it."""

    data: Any
    chart: Chart
    frames: Callable[[], Sequence[Chart]] | None = None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write PNG, SVG, PDF, HTML, JSON or the player's GIF, by the path's suffix."""
        target = check_figure(path, moves=self.frames is not None)
        target.write_bytes(self._render(target.suffix.lower()))

    def plotly(self, columns: int | None = None) -> dict[str, Any]:
        """The panels as Plotly's JSON, in that many columns. It leaves out title and captions."""
        from bo_service.plots.plotly_json import plotly_json

        return plotly_json(self.chart, columns)

    def __repr__(self) -> str:
        return f"<Figure: {self.chart.title}>"

    def _repr_png_(self) -> bytes:
        return self._render(".png")

    def _render(self, suffix: str) -> bytes:
        if suffix == ".json":
            return (json.dumps(asdict(self.data), allow_nan=False) + "\n").encode()
        if suffix == ".html":
            from bo_service.plots.page import render_page

            return render_page(self.chart).encode()
        from bo_service.plots.image import render_gif, render_image

        if suffix == ".gif" and self.frames:
            return render_gif(self.frames())
        return render_image(self.chart, suffix[1:])


def check_figure(path: str | os.PathLike[str], moves: bool = False) -> Path:
    """Refuse a path to which no figure can be saved."""
    animated = Path(path).suffix.lower() == ".gif"
    why = "only the posterior is animated" if animated else "the suffix chooses the format"
    return check_target(path, (*SUFFIXES, ".gif") if moves else SUFFIXES, why)


def check_target(path: str | os.PathLike[str], suffixes: Sequence[str], why: str) -> Path:
    target = Path(path).expanduser()
    if target.suffix.lower() not in suffixes:
        raise InputError(f"{path}: {why}. End the name in one of {', '.join(suffixes)}.")
    if not target.parent.is_dir():
        raise InputError(f"{path}: there is no folder {target.parent}. Create it first.")
    if target.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file.")
    return target
