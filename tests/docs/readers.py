"""Two ways to follow a page: in real processes, and more quickly in this one."""

import os
import re
import shlex
import signal
import subprocess
from contextlib import chdir, redirect_stdout
from io import StringIO

from typer.testing import CliRunner

from bo_service.cli.app import app

PATIENCE_SECONDS = 600
USUAL_ADDRESS = "http://127.0.0.1:8000"


class Terminal:
    """A shell in an active virtual environment."""

    def __init__(self, folder, environment, variables):
        self.folder, self.servers, self.address = folder, [], None
        path = f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self._variables = os.environ | variables | {"PATH": path, "VIRTUAL_ENV": str(environment)}

    def type_in(self, command):
        words = shlex.split(command, comments=True) if "\n" not in command else []
        if words == ["pip", "install", "."]:
            return ""  # The environment was made by this command, in the checkout.
        if words[:2] == ["bo-service", "serve"]:
            return self._serve(words)
        if USUAL_ADDRESS in command:
            assert self.address, "the page has not started a server"
            command = command.replace(USUAL_ADDRESS, self.address)
        return self._finish("bash", "-euo", "pipefail", "-c", command)

    def python(self, source):
        return self._finish("python", "-c", source)

    def close(self):
        for server in self.servers:
            server.send_signal(signal.SIGINT)
            server.communicate(timeout=PATIENCE_SECONDS)

    def _serve(self, words):
        """It is left running, as in another terminal, on a port that is free."""
        self.servers.append(server := self._start(*words, "--port", "0"))
        said = server.stdout.readline()
        address = re.search(r"http://127\.0\.0\.1:\d+", said)
        assert address, said
        self.address = address[0]
        return said

    def _finish(self, *words):
        with self._start(*words) as process:
            try:
                printed, _ = process.communicate(timeout=PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        assert process.returncode == 0, f"{words[-1]}\n{printed}"
        return printed

    def _start(self, *words):
        return subprocess.Popen(
            words,
            cwd=self.folder,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=True,
        )


class Notebook:
    """Each block sees the names of those before it, and no command waits for torch to load."""

    def __init__(self, folder, **names):
        self.folder, self.names = folder, names

    def type_in(self, command):
        program, *words = shlex.split(command, comments=True)
        assert program == "bo-service"
        with chdir(self.folder):
            result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, f"{command}\n{result.output}"
        return result.stdout

    def python(self, source):
        with chdir(self.folder), redirect_stdout(StringIO()) as printed:
            exec(source, self.names)
        return printed.getvalue()
