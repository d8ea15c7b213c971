"""Tell a log's format from its first bytes, and read it."""

import csv
import os
import zipfile
import zlib
from pathlib import Path

from bo_agents.logs.log import Log, LogError
from bo_agents.logs.roles import Columns

MINARI_FILES = ("data/main_data.hdf5", "main_data.hdf5")
OTHER_FORMATS = {
    b"\x80": "a pickle, which is never loaded because it can run code",
    b"PAR1": "a Parquet file",
    b"\x93NUMPY": "a single array",
}


def read_log(path: str | os.PathLike[str], columns: Columns = None) -> Log:
    """Raises `LogError`, a `ValueError`, for any fault in the file."""
    file = log_file(path)
    try:
        return _read(file, columns)
    except LogError as error:
        raise LogError(f"{path}: {error}") from None
    except (OSError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error) as error:
        raise LogError(f"{path}: it cannot be read ({error}). Save or copy it again.") from None


def log_file(path: str | os.PathLike[str]) -> Path:
    """The file itself, or the one that holds the data of a Minari folder."""
    for file in (Path(path), *(Path(path, name) for name in MINARI_FILES)):
        if file.is_file():
            return file
    if Path(path).is_dir():
        raise LogError(
            f"{path}: the folder has no {MINARI_FILES[0]}. Name a file, or a Minari dataset that "
            'was saved with data_format="hdf5".'
        )
    raise LogError(f"{path}: there is no such file. Check the path.")


def _read(path: Path, columns: Columns) -> Log:
    # Deferred, since pandas is slow to import and a run on a simulator reads no log.
    from bo_agents.logs.arrays import read_hdf5, read_npz
    from bo_agents.logs.episodes import assemble
    from bo_agents.logs.table import read_table

    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"\x89HDF"):
        return assemble(read_hdf5(path, columns))
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            if not all(name.endswith(".npy") for name in archive.namelist()):
                raise LogError("this is a workbook or an archive. Save the table as CSV UTF-8.")
        return assemble(read_npz(path, columns))
    for magic, what in OTHER_FORMATS.items():
        if start.startswith(magic):
            raise LogError(f"this is {what}. Save the log as CSV, NPZ or HDF5.")
    return assemble(read_table(path, columns))
