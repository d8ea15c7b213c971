"""Install the last commit in new environments, from its wheel and from its git URL, and use each.

pip installs the project as a user would. uv fetches the libraries first, so that the environments
share one copy of torch; UV_TORCH_BACKEND=cpu makes that the small one. It needs Chromium and
PostgreSQL's server.
"""

import argparse
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urljoin

import h5py
import httpx
import numpy as np
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "benchmarks"))
from private_postgres import Postgres  # noqa: E402

UV = [sys.executable, "-m", "uv", "--quiet"]
QUIET = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
SMALL_STUDY = """
function = "train.py:train"
space = { x = { low = 0, high = 1 } }
objective = { maximize = "reward" }
budget = { trials = 2, seeds = 1, confirm = 0 }
"""
ON_DASK = """
from distributed import LocalCluster
from bo_service import Study

local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
with LocalCluster(n_workers=1, processes=False, **local) as cluster:
    print(Study.open("dask.toml").run(dask=cluster).params)
"""


class Install:
    """A new environment, and an empty folder in which it is active."""

    def __init__(self, python, libraries, source, folder):
        self.folder, environment = folder / "work", folder / "environment"
        self.folder.mkdir()
        ours = ("PYTHONPATH", "BO_SERVICE_")
        self.variables = {k: v for k, v in os.environ.items() if not k.startswith(ours)} | {
            "PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "VIRTUAL_ENV": str(environment),
            "XDG_STATE_HOME": str(folder / "state"),
            "PIP_NO_COMPILE": "0",  # pip reads 0 as "do not compile".
        }
        subprocess.run([*UV, "venv", "--seed", "--python", python, environment], check=True)
        subprocess.run([*UV, "pip", "install", "--python", environment, *libraries], check=True)
        self.run("pip", "install", source)

    def run(self, *words, status=0):
        process = self.start(*words)
        printed, _ = process.communicate()
        assert process.returncode == status, f"{words}\n{printed}"
        return printed

    def start(self, *words):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(words, cwd=self.folder, env=self.variables, **streams)

    def install_what_is_missing(self, *words):
        """Type the command with which the refusal ends."""
        refusal = self.run("bo-service", *words, status=2)
        command = re.search(r": (\S+ -m pip install .+)$", refusal)
        assert command, refusal
        self.run("sh", "-c", command[1])


def check_page(address):
    """A browser shows the study's winner and draws a chart."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(address)
        page.wait_for_selector(".js-plotly-plot .main-svg")
        assert "n_wedge" in page.inner_text("main")


def check_commands(install):
    install.run("bo-service", "init", "mine.toml")
    printed = install.run("bo-service", "run", "mine.toml")
    assert "Verdict on" in printed and "Warning" not in printed, printed
    install.run("bo-service", "plot", "mine", "--out", "posterior.png")
    assert (install.folder / "posterior.png").read_bytes().startswith(b"\x89PNG")
    install.run("bo-service", "report", "mine", "--out", "report.html")
    check_page((install.folder / "report.html").as_uri())


def check_server(install):
    """Fetch each page, and every script and style sheet that it leads to."""
    server = install.start("bo-service", "serve", "--port", "0")
    try:
        address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
            paths = ["/", "/new", "/study"]
            for path in paths:
                text = client.get(path).raise_for_status().text
                for link in re.findall(r'"((?:/static|\.)/[\w-]+\.(?:js|css|svg))"', text):
                    if "plotly" not in path and (found := urljoin(path, link)) not in paths:
                        paths.append(found)
            assert {"/static/plotly.js", "/static/player.js"} <= set(paths), paths
            verdict = client.get("/api/v1/studies/mine/best").json()["verdict"]
            assert verdict["metrics"]["improvement"]["mean"] > 0.5
        check_page(f"{address}/study?name=mine")
    finally:
        server.send_signal(signal.SIGINT)
        server.communicate()


def check_extras(install):
    (install.folder / "train.py").write_text("def train(params, seed): return params['x']")
    (install.folder / "dask.toml").write_text(SMALL_STUDY)
    (install.folder / "ax.toml").write_text(SMALL_STUDY + 'search = { engine = "ax" }')
    with h5py.File(install.folder / "log.hdf5", "w") as log:
        log["observations"], log["rewards"] = np.arange(12.0)[:, None], np.ones(12)
        log["actions"], log["terminals"] = np.arange(12) % 2, np.isin(np.arange(12), [2, 6, 11])

    with Postgres() as database:
        for words, success in [
            (["dataset", "check", "log.hdf5"], "transitions"),
            (["run", "dask.toml", "--store", database.url()], "Best: trial"),
            (["run", "ax.toml"], "Best: trial"),
        ]:
            install.install_what_is_missing(*words)
            assert success in install.run("bo-service", *words)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        scheduler = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        install.install_what_is_missing("run", "dask.toml", "--dask", scheduler)
    assert "{'x':" in install.run("python", "-c", ON_DASK)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", default=["python3.11", "python3.13"])
    parser.add_argument("--sources", nargs="+", choices=["wheel", "git"], default=["wheel", "git"])
    parser.add_argument(
        "--lowest", action="store_true", help="use the oldest libraries that pyproject.toml allows"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="bo-service-install-") as name:
        clone = Path(name) / "clone"
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        # The wheel is built from the sdist, which checks that too.
        subprocess.run([*UV, "build", clone], check=True)
        sources = {"wheel": next(clone.glob("dist/*.whl")), "git": f"git+{clone.as_uri()}"}
        libraries = ["--requirements", clone / "pyproject.toml"]
        libraries += ["--resolution", "lowest-direct"] if args.lowest else []
        for python in args.pythons:
            for source in args.sources:
                with tempfile.TemporaryDirectory(dir=name) as folder:
                    install = Install(python, libraries, sources[source], Path(folder))
                    for check in (check_commands, check_server, check_extras):
                        check(install)
                        print(f"{python}, {source}: {check.__name__} passed", flush=True)


if __name__ == "__main__":
    main()
