"""A store and a folder for each test, and the files that users really hold."""

import itertools
from pathlib import Path

import pytest

from bo_service.exchange import import_study
from bo_service.store.store import Store

USER_FILES = Path(__file__).parents[2].parent / "shared" / "user-files"


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store.db")


@pytest.fixture
def bring(store, tmp_path):
    """Import a file, or a table given as text, under a new name."""
    names = (f"study-{n}" for n in itertools.count())

    def imported(source, **options):
        if not isinstance(source, Path):
            content, source = source, tmp_path / "table.csv"
            source.write_bytes(content if isinstance(content, bytes) else content.encode())
        return import_study(store, source, options.pop("name", None) or next(names), **options)

    return imported


@pytest.fixture
def user_files():
    if not USER_FILES.is_dir():
        pytest.skip(f"{USER_FILES} is absent; it holds other people's files, so we ship no copy")
    return USER_FILES
