import json

import pytest

from bo_service import Study


@pytest.fixture
def open_study(tmp_path):
    """Opens a small study, with these sections in place of the usual ones."""

    def opened(trials=4, **sections):
        definition = {
            "name": "hill",
            "space": {"x": {"low": 0, "high": 10}, "y": {"low": -1, "high": 1}},
            "objective": {"maximize": "reward"},
            "budget": {"trials": trials, "seeds": 1, "confirm": 0},
            "search": {"engine": "random"},
        }
        return Study.open(definition | sections, tmp_path / "plots.db")

    return opened


@pytest.fixture
def saved(tmp_path):
    """A figure's file as bytes."""

    def save(figure, suffix):
        figure.save(path := tmp_path / f"figure.{suffix}")
        return path.read_bytes()

    return save


@pytest.fixture
def plot_json(saved):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return lambda figure: json.loads(saved(figure, "json"), parse_constant=refuse)
