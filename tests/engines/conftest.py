import itertools

import pytest

from bo_service import Study


@pytest.fixture
def open_study(tmp_path):
    """Opens a small study under an engine: a new one each time, unless it is given a name."""
    numbers = itertools.count()

    def opened(engine, trials, **sections):
        definition = {
            "name": f"study {next(numbers)}",
            "space": {"x": {"low": 0, "high": 1}, "y": {"low": 0, "high": 1}},
            "objective": {"maximize": "reward"},
            "budget": {"trials": trials, "seeds": 1, "confirm": 0},
            "search": {"engine": engine},
        }
        return Study.open(definition | sections, tmp_path / "engines.db")

    return opened
