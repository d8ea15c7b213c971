"""What users hold: a view's data, and the files that can be made of it."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bo_service.core.errors import InputError
from bo_service.plots.chart import Chart

SUFFIXES = (".png", ".svg", ".pdf", ".html", ".json")


@dataclass(frozen=True, repr=False)
class Figure:
    """`data` is a dataclass of plain values, and `chart` is how it is drawn."""

    data: Any
    chart: Chart

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write PNG, SVG, PDF, HTML or JSON, by the path's suffix."""
        target = check_target(path)
        target.write_bytes(self._render(target.suffix.lower()))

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
        from bo_service.plots.image import render_image

        return render_image(self.chart, suffix[1:])


def check_target(path: str | os.PathLike[str]) -> Path:
    """Refuse a path to which no figure can be saved."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"{path}: the suffix chooses the format. End the name in one of {', '.join(SUFFIXES)}."
        )
    if not target.parent.is_dir():
        raise InputError(f"{path}: there is no folder {target.parent}. Create it first.")
    if target.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file.")
    return target
