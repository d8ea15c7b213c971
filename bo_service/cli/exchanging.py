"""Commands that move histories in and out."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bo_service.cli.options import JsonOption, Name, StoreOption
from bo_service.cli.output import command_line, print_json, print_table
from bo_service.core.errors import InputError
from bo_service.wording import count

if TYPE_CHECKING:
    from bo_service.exchange import Imported


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


def import_file(
    file: Annotated[
        Path,
        typer.Argument(help="Optuna's store, Ax's snapshot, a CSV table, or our own export."),
    ],
    name: Annotated[
        str | None, _option("The new study's name. Default: the one in the file.", "TEXT")
    ] = None,
    maximize: Annotated[str | None, _option("The objective to raise.", "FORMULA")] = None,
    minimize: Annotated[str | None, _option("The objective to lower.", "FORMULA")] = None,
    subject_to: Annotated[
        list[str] | None, _option("A constraint in place of the file's; repeatable.", "FORMULA")
    ] = None,
    param: Annotated[
        list[str] | None, _option("A table's parameter; repeatable, and * matches.", "COLUMN")
    ] = None,
    metric: Annotated[
        list[str] | None, _option("A table's result; repeatable, and * matches.", "COLUMN")
    ] = None,
    study: Annotated[str | None, _option("Which study of an Optuna store.", "TEXT")] = None,
    decimal: Annotated[str | None, _option("A table's decimal mark: . or ,", "MARK")] = None,
    write: Annotated[Path | None, _option("Write a study file that carries it on.", "FILE")] = None,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Make a study from another tuner's history, a table or an export."""
    from bo_service.exchange import UnsettledError, import_study
    from bo_service.exchange.findings import Options
    from bo_service.location import open_store

    options = Options(
        maximize, minimize, subject_to or (), param or (), metric or (), study, decimal
    )
    try:
        imported = import_study(open_store(store), file, name, write, **vars(options))
    except UnsettledError as error:
        typed = [*(["--name", name] if name else []), *options.flags()]
        typed += ["--write", str(write)] if write else []
        commands = (command_line("import", str(file), store, *typed, *a) for a in error.answers)
        raise InputError("\n  ".join([error.question, *commands])) from None
    if json:
        print_json(_summary(imported))
    else:
        _print_import(imported)
        _print_next(imported, write, store)


def export(
    name: Name,
    out: Annotated[
        Path, typer.Option(help=".csv: the runs; .json: the whole study; .toml: its study file.")
    ],
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Write a study's runs as CSV, all of it as JSON, or its study file."""
    from bo_service.exchange import export_study
    from bo_service.location import open_store

    history = open_store(store).load(name)
    export_study(history, out)
    trials, runs = len(history.trials), len(history.runs)
    if json:
        print_json({"name": name, "out": str(out), "trials": trials, "runs": runs})
    else:
        print(f"Wrote {out} from {name}, which has {count(trials, 'trial')}.")


def _summary(imported: "Imported") -> dict[str, Any]:
    history = imported.history
    return {
        "name": history.name,
        "source": imported.kind,
        "trials": len(history.trials),
        "runs": len(history.runs),
        "states": Counter(run.state for run in history.runs),
        "metrics": list({name: None for run in history.runs for name in run.result}),
        "definition": history.definition.written(),
        "inferred": imported.inferred,
        "notes": imported.notes,
    }


def _print_import(imported: "Imported") -> None:
    from bo_service.exchange.findings import listed
    from bo_service.exchange.study_file import as_typed, assignment

    summary, definition = _summary(imported), imported.history.definition
    states = ", ".join(f"{amount} {state}" for state, amount in summary["states"].items())
    lines = [
        ("trials", str(summary["trials"])),
        ("runs", f"{summary['runs']}: {states}" if states else "0"),
        ("objective", str(definition.objective)),
        ("metrics", listed(summary["metrics"]) or "none"),
    ]
    if definition.trainer:
        where = "" if definition.agent else f", in {definition.folder}"
        lines.append(("trainer", f"{definition.trainer!r}{where} (`resume` will run it)"))
    print_table(["imported", f"{definition.name}, from {imported.kind}"], lines)
    for section in ("settings", "space"):
        if table := as_typed(definition).get(section):
            print(f"\n[{section}]")
            for key, value in table.items():
                line = assignment(key, value)
                inferred = "   # inferred" if key in imported.inferred else ""
                print(f"{line[:200]}{' ...' if len(line) > 200 else ''}{inferred}")
    if imported.notes:
        print("", *(f"Note: {note}" for note in imported.notes), sep="\n")


def _print_next(imported: "Imported", write: Path | None, store: str | None) -> None:
    definition = imported.history.definition
    name, needed = definition.name, ", ".join(definition.objective.metrics)
    print("\nNext:")
    print(f"  {command_line('best', name, store)}")
    print(f"  {command_line('plot', name, store, '--out', 'posterior.png')}")
    if definition.trainer:
        print(f"  {command_line('resume', name, store)}")
        return
    if write is None:
        write = Path("study.toml")
        print(f"  {command_line('export', name, store, '--out', str(write))}   # its study file")
    print(
        f"  {command_line('run', str(write), store)}   "
        f"# once the file names a trainer that reports {needed}"
    )
