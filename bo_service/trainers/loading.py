"""Finding the function that "train.py:train" or "package.module:train" names."""

import ast
import sys
from collections.abc import Callable
from functools import reduce
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from bo_service.core.errors import InputError, suggest


def check_function(reference: str, folder: Path) -> None:
    """Refuse what can be seen to be wrong without running any of the user's code."""
    where, _, name = reference.rpartition(":")
    if where.endswith(".py"):
        _check_file(folder / where, name.partition(".")[0])
        return
    top = where.partition(".")[0]
    if not top or not (PathFinder.find_spec(top, [str(folder)]) or find_spec(top)):
        raise InputError(
            f"function: there is no module {where}, installed or in {folder}. "
            'Install it, or name a file, as in "train.py:train".'
        )


def _check_file(path: Path, name: str) -> None:
    if not path.is_file():
        near = [file.name for file in sorted(path.parent.glob("*.py"))]
        hint = suggest(path.name, near) if near else "Paths are relative to the study file."
        raise InputError(f"function: there is no file {path}. {hint}")
    source = path.read_bytes()
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        # The first run shows Python's own account of it.
        return
    if name.encode() not in source and b"import *" not in source:
        defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
        raise InputError(f"function: {path} has no function {name}. {suggest(name, defined)}")


def load_function(reference: str, folder: Path) -> Callable[..., Any]:
    where, _, name = reference.rpartition(":")
    sys.path.insert(0, str(folder))
    sys.argv = [where]
    module: Any = _import_file(folder / where) if where.endswith(".py") else import_module(where)
    return reduce(getattr, name.split("."), module)


def _import_file(path: Path) -> ModuleType:
    """Under its own name, by which `multiprocessing` workers import it again."""
    root, parts = path.parent, [path.stem]
    while (root / "__init__.py").exists() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    sys.path[:0] = dict.fromkeys([str(path.parent), str(root)])
    if parts[0] not in sys.modules and "." not in path.stem:
        return import_module(".".join(parts))
    spec = spec_from_file_location("bo_service_trainer", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
