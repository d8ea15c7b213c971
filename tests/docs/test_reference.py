"""The reference pages name all that the code offers, and nothing else."""

import inspect
import json
import re
import tomllib
from dataclasses import fields
from typing import get_args

import pytest
from manual import ROOT, code, rows
from readers import Notebook
from typer.main import get_command

import bo_agents
import bo_service
from bo_agents.policies.actor import Actor
from bo_service.cli.app import app
from bo_service.core.definition import Budget, Definition, Objective, Search
from bo_service.core.space import Parameter
from bo_service.core.statistics import STATISTICS
from bo_service.core.verdict import Verdict
from bo_service.plots import Figure
from bo_service.plots.views import VIEWS
from bo_service.results import Best
from bo_service.trainers.agent import Agent
from bo_service.trainers.protocol import Job
from bo_service.web.api import create_api, models
from bo_service.web.service import Service

CLI, PYTHON, HTTP = "docs/cli.md", "docs/python.md", "docs/http.md"
# The tuner fills these in.
DERIVED = {"fingerprint", "estimated", "borrowed"}
SMALL_STUDY = """
command = ["echo", '{"reward": {x}}']
space = { x = { low = 0, high = 1 } }
objective = { maximize = "reward" }
budget = { trials = 2, seeds = 1, confirm = 0 }
"""


def named(page, column, under=None):
    return {span for row in rows(page, column, under) for span in code(row[column])}


def commands(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield (*path, name), command


def options(command):
    spellings = [word for param in command.params for word in param.opts + param.secondary_opts]
    return {word for word in spellings if word.startswith("-")}


def usage(path, command):
    arguments = [
        param.name.upper() if param.required else f"[{param.name.upper()}]"
        for param in command.params
        if param.param_type_name == "argument" and not param.hidden
    ]
    return " ".join([*path, *arguments])


def members(kind):
    """A class's public methods as they are called, and its properties."""
    found = set()
    for name in (name for name in vars(kind) if not name.startswith("_")):
        if callable(member := getattr(kind, name)):
            parameters = inspect.signature(member).parameters.values()
            bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
            found.add(name + str(inspect.Signature(bare)).replace("'", '"'))
        else:
            found.add(name)
    return found


def field_names(kind):
    return {field.name for field in fields(kind)}


def test_each_command_is_listed_with_its_arguments_and_options():
    listed = {code(row["Command"])[0]: set(code(row["Options"])) for row in rows(CLI, "Command")}
    assert listed == {
        usage(path, command): options(command) - {"--store", "-y"}
        for path, command in commands(get_command(app))
    }


def test_each_option_is_explained():
    group = get_command(app)
    offered = options(group).union(*(options(command) for _, command in commands(group)))
    assert {span.split()[0] for span in named(CLI, "Option")} == offered | {"--help"}


def test_each_environment_variable_is_explained():
    source = [*ROOT.glob("bo_service/**/*.py"), *ROOT.glob("agents/**/*.py")]
    text = "".join(file.read_text(encoding="utf-8") for file in source)
    assert named(CLI, "Variable") == set(re.findall(r"\bBO_[A-Z_]+", text))


@pytest.mark.parametrize(
    ("heading", "section"),
    [
        ("Top level", Definition),
        ("`[space]`", Parameter),
        ("`[objective]`", Objective),
        ("`[budget]`", Budget),
        ("`[search]`", Search),
    ],
)
def test_each_key_of_a_study_file_is_explained(heading, section):
    keys = {key.strip("[]") for key in named("docs/study-files.md", "Key", heading)}
    assert keys == section.model_fields.keys() - DERIVED


def test_each_statistic_engine_view_and_extra_is_explained():
    assert named("docs/study-files.md", "Statistic") == {*STATISTICS, "cvar(x, share)"}
    engines = get_args(Search.model_fields["engine"].annotation)
    assert named("docs/search.md", "Engine") == set(engines)
    views = {code(row["Kind"])[0]: code(row["Options"]) for row in rows("docs/plots.md", "Kind")}
    assert views == {kind: list(view.options) for kind, view in VIEWS.items()}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert named("docs/install.md", "Extra") == project["optional-dependencies"].keys()


def test_each_public_name_and_method_is_explained_with_its_signature():
    exported = {f"{p.__name__}.{name}" for p in (bo_service, bo_agents) for name in p.__all__}
    assert named(PYTHON, "Name") == exported
    assert named(PYTHON, "Member", "`Study`") == members(bo_service.Study)
    assert named(PYTHON, "Member", "`Figure`") == members(Figure) | field_names(Figure)
    assert named(PYTHON, "Member", "Policies") == members(Actor)


@pytest.mark.parametrize(
    ("heading", "kind"), [("`Best`", Best), ("`Verdict`", Verdict), ("Ask and tell", Job)]
)
def test_each_field_of_a_result_is_explained(heading, kind):
    assert named(PYTHON, "Field", heading) == field_names(kind)


def test_each_member_of_an_agent_is_explained():
    listed = {span.split("(")[0] for span in named("docs/adding-an-agent.md", "Member")}
    assert listed == field_names(Agent)


def test_each_route_is_listed_with_what_it_takes(tmp_path):
    description = create_api(Service(tmp_path / "store.db", tmp_path)).openapi()
    offered = {}
    for path, methods in description["paths"].items():
        written = path.format(name="NAME", job="ID", path="PATH", uid="UID")
        for method, route in methods.items() if not path.startswith("/store") else ():
            takes = {one["name"] for one in route.get("parameters", ()) if one["in"] == "query"}
            for body in re.findall(r"schemas/(\w+)", str(route.get("requestBody"))):
                takes |= description["components"]["schemas"][body].get("properties", {}).keys()
            offered[f"{method.upper()} {written}"] = takes
    listed = {code(r["Request"])[0]: set(code(r["Body or query"])) for r in rows(HTTP, "Request")}
    assert offered["POST /studies"] == Definition.model_fields.keys()
    assert listed == offered | {"POST /studies": set()}
    assert named(HTTP, "Field", "Jobs") == models.Job.model_fields.keys()


def test_json_has_the_keys_that_are_listed(tmp_path):
    notebook = Notebook(tmp_path)
    (tmp_path / "table.csv").write_text("x,reward\n0.1,1\n0.2,2\n0.3,3\n")
    (tmp_path / "s.toml").write_text(SMALL_STUDY)
    typed = {
        "run": "s.toml",
        "import": "table.csv",
        "export": "s --out s.csv",
        "trials": "s",
        "list": "",
        "show": "s",
        "rerun": "s 0",
        "compare": "s.toml --engines random --repeats 1",
        "train": "spibb-tabular --set dataset_size=50 --set evaluation_episodes=2",
    }
    listed = {"run": field_names(Best)}
    for row in rows(CLI, "With `--json`"):
        if shape := re.match(r"`\[?{(.+?)}\]?`", row["Gives"]):
            outer = re.sub(r": \[.*\]", "", shape[1])
            listed[code(row["With `--json`"])[0]] = set(outer.split(", "))
    printed = {}
    for command, words in typed.items():
        answer = json.loads(notebook.type_in(f"bo-service {command} {words} --json"))
        printed[command] = set(answer[0] if isinstance(answer, list) else answer)
    assert listed == printed
