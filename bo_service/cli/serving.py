"""Commands that serve or write pages."""

import os
import socket
from pathlib import Path
from typing import Annotated

import typer

from bo_service.cli.inspecting import Formula
from bo_service.cli.options import Name, StoreOption, stored_study
from bo_service.core.errors import InputError


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(help="Another name by which the server is reached. It then needs a token."),
    ] = None,
    token_file: Annotated[
        Path | None,
        typer.Option(help="Require the token in this file, which is made if it is not there."),
    ] = None,
    data: Annotated[
        Path, typer.Option(help="The only folder whose files a request may name.")
    ] = Path("data"),
    store: StoreOption = None,
) -> None:
    """Serve the dashboard and the HTTP API."""
    import uvicorn

    from bo_service.remote.wire import TOKEN_VARIABLE
    from bo_service.web.access import access_for, default_token_file
    from bo_service.web.app import create_app

    access = access_for(host, allow_host or (), token_file)
    app = create_app(store, data, access)
    with _listen(host, port) as listener:
        shown = f"[{host}]" if ":" in host else host
        print(f"Serving at http://{shown}:{listener.getsockname()[1]} until Ctrl-C.", flush=True)
        if access.token:
            given = f"${TOKEN_VARIABLE}" if os.environ.get(TOKEN_VARIABLE) else default_token_file()
            print(f"Its token is in {token_file or given}.", flush=True)
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            ws="none",
            timeout_keep_alive=60,
            timeout_graceful_shutdown=5,
        )
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(f"serve: {error.strerror}. Choose another --port or --host.") from None
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def report(
    name: Name,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")],
    logs: Annotated[bool, typer.Option(help="Include the end of what each run printed.")] = True,
    maximize: Formula = None,
    minimize: Formula = None,
    subject_to: Annotated[list[str] | None, typer.Option(help="A constraint to judge by.")] = None,
    store: StoreOption = None,
) -> None:
    """Write a study's page as one HTML file that works offline."""
    from bo_service.plots.figure import check_target
    from bo_service.report.document import render_report
    from bo_service.results import rescored

    target = check_target(out, (".html", ".htm"), "a report is a web page")
    study = stored_study(name, store)
    history = rescored(study.history, maximize, minimize, subject_to or None)
    size = target.write_bytes(render_report(study.store, history, logs).encode())
    print(f"Wrote {out} ({size / 1e6:.1f} MB).")
