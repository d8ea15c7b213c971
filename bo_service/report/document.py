"""The report: the page's scripts, Plotly and every answer, in one file that asks for nothing."""

import gzip
import hashlib
import html
import json
from base64 import b64encode
from typing import Any

from bo_service.core.history import History
from bo_service.core.storage import Storage
from bo_service.report import PLOTLY, STATIC
from bo_service.report.answers import answers
from bo_service.report.serialising import json_bytes
from bo_service.report.snapshot import Snapshot

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; \
script-src data: blob: 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data: blob:">
<title>{title}</title>
<link rel="icon" href="data:,">
<style>{styles}</style>
<script type="importmap">{modules}</script>
<script type="module" src="data:text/javascript,import 'report.js'"></script>
<main><h1>{title}</h1><noscript>This report needs JavaScript.</noscript></main>
<script type="application/json" id="answers">{answers}</script>
<script type="text/plain" id="plotly">{plotly}</script>
</html>
"""


def render_report(store: Storage, history: History, logs: bool = True) -> str:
    # Each answer is packed by itself, so that the page unpacks only those that it shows.
    packed = [
        (what, query, _packed(json_bytes(answer)))
        for what, query, answer in answers(Snapshot(history), store, logs)
    ]
    modules = _script({"imports": _modules()})
    return _PAGE.format(
        title=html.escape(history.name),
        digest=b64encode(hashlib.sha256(modules.encode()).digest()).decode(),
        styles=(STATIC / "page.css").read_text(encoding="utf-8"),
        modules=modules,
        answers=_script(packed),
        plotly=_packed(PLOTLY.read_bytes()),
    )


def _modules() -> dict[str, str]:
    """A module at a data: address has no neighbours, so its imports go by bare names."""
    return {
        file.name: "data:text/javascript;base64,"
        + b64encode(file.read_bytes().replace(b' from "./', b' from "')).decode()
        for file in sorted(STATIC.glob("*.js"))
    }


def _packed(content: bytes) -> str:
    # Level 6 takes over twice as long, to save 7%.
    return b64encode(gzip.compress(content, 4, mtime=0)).decode()


def _script(value: Any) -> str:
    """JSON that cannot end its own element."""
    return json.dumps(value).replace("<", "\\u003c")
