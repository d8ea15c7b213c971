"""What any page shows is valid, even where it is too slow, or needs too much, to be run."""

import ast
import re
import shlex
import subprocess
import tomllib
from importlib import import_module
from urllib.parse import urlsplit

import pytest
from manual import PAGES, ROOT, blocks, headings, inline
from typer.main import get_command

from bo_service import Study
from bo_service.cli.app import app
from bo_service.trainers.agent import find_agent

each_page = pytest.mark.parametrize("page", PAGES)


def anchors(page):
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in headings(page)}


def links(page):
    """The file and the anchor of each link or image that stays in the repository."""
    found = [part.attrs["href"] for part in inline(page, "link_open")]
    found += [part.attrs["src"] for part in inline(page, "image")]
    return [
        ((ROOT / page).parent.joinpath(to.path).resolve() if to.path else ROOT / page, to.fragment)
        for to in map(urlsplit, found)
        if not to.scheme
    ]


def typed(page):
    """The lines of a page's shell blocks, and its code spans."""
    lines = [
        line for block in blocks(page) if block.language in ("sh", "") for line in block.commands
    ]
    return lines + [part.content for part in inline(page, "code_inline")]


@each_page
def test_links_and_anchors_resolve(page):
    broken = [
        (file.name, anchor)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    linked = {file for file, _ in links("README.md")}
    assert not [page for page in PAGES if page.startswith("docs/") and ROOT / page not in linked]


def test_the_pages_that_the_code_names_exist():
    files = [*ROOT.glob("*.yml"), *ROOT.glob("studies/**/*.toml")]
    for folder in ("bo_service", "agents", "benchmarks"):
        files += (ROOT / folder).rglob("*.py")
    named = {
        (page, file.name)
        for file in files
        for page in re.findall(r"docs/[\w/-]+\.md", file.read_text(encoding="utf-8"))
    }
    assert named and not [pair for pair in named if pair[0] not in PAGES]


@each_page
def test_the_scripts_studies_and_make_targets_that_it_names_exist(page):
    text = "\n".join(typed(page))
    files = re.findall(r"(?<![\w/])(?:benchmarks|studies|tests)/[\w/]+\.(?:py|toml)", text)
    assert not [file for file in files if not (ROOT / file).exists()]
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M)
    assert set(re.findall(r"\bmake ([\w-]+)", text)) <= set(targets)


@each_page
def test_its_commands_are_ones_that_the_command_line_takes(page):
    for line in typed(page):
        if not re.match(r"bo-service [a-z]", line):
            continue
        command, words = get_command(app), shlex.split(line, comments=True)[1:]
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        if words:
            given = command.make_context(line, words).params
            if command.name == "train" and given["agent"].islower():
                settings = dict(pair.split("=", 1) for pair in given["settings"] or ())
                assert settings.keys() <= find_agent(given["agent"]).settings.model_fields.keys()


@each_page
def test_its_shell_and_python_parse_and_import_only_what_exists(page):
    for block in blocks(page):
        if block.language in ("sh", "bash"):
            subprocess.run(["bash", "-n"], input=block.text, text=True, check=True)
        for node in ast.walk(ast.parse(block.text)) if block.language == "python" else ():
            if isinstance(node, ast.ImportFrom) and node.module.startswith("bo_"):
                module = import_module(node.module)
                assert all(hasattr(module, alias.name) for alias in node.names), block.place


@each_page
def test_its_study_files_and_their_parts_are_valid(page, tmp_path):
    """A file that a page saves is left to the test that follows the page."""
    for block in blocks(page):
        if block.language != "toml" or block.file:
            continue
        written = tomllib.loads(block.text)
        rest = {
            "name": block.place,
            "folder": tmp_path,
            "space": {"x": {"low": 0, "high": 1}},
            "objective": {"maximize": "reward"},
            "budget": {"trials": 1},
        }
        if "pattern" in written:
            rest["command"] = ["sh"]
        if "command" in written:
            (tmp_path / "train.py").touch()
            names = set(re.findall(r"{(\w+)}", str(written["command"]))) - {"seed", "run_dir"}
            rest["space"] = dict.fromkeys(names, rest["space"]["x"]) or rest["space"]
        assert Study.open(rest | written, store=tmp_path / "store.db").trials().empty


@pytest.mark.parametrize(
    "file", [str(file.relative_to(ROOT)) for file in sorted(ROOT.glob("studies/*.toml"))]
)
def test_the_shipped_studies_open(file, tmp_path):
    assert Study.open(ROOT / file, store=tmp_path / "store.db").trials().empty
