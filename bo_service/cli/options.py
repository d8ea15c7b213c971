"""The arguments that many commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bo_service.study import Study

Name = Annotated[str, typer.Argument(help="The study's name, as `list` shows it.")]
StoreOption = Annotated[
    str | None,
    typer.Option(
        "--store",
        help="A SQLite path or a SQLAlchemy URL. Default: $BO_SERVICE_STORE, or ./bo-service.db.",
        show_default=False,
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]


def stored_study(name: str, store: str | None) -> "Study":
    from bo_service.store.store import Store
    from bo_service.study import Study

    opened = Store(store)
    return Study(opened, opened.load(name))
