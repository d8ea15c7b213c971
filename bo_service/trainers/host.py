"""The process in which a `function` trainer runs. It imports nothing heavy of its own."""

import faulthandler
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from bo_service.trainers.channel import Channel
from bo_service.trainers.loading import load_function
from bo_service.trainers.protocol import as_report, describe_failure, reports_of


def main() -> None:
    channel, folder = Channel.from_stdin(), Path.cwd()
    faulthandler.enable()
    function = None
    try:
        while (message := channel.receive())[0] == "run":
            _, job, logs = message
            for stream, log in enumerate(logs, start=1):
                os.dup2(log, stream)
                os.close(log)
            os.environ.update(job["variables"])
            os.chdir(folder)
            if function is None:
                function = load_function(job["function"], folder)
                channel.send("loaded")
            _train(channel, function, job["params"], job["seed"])
            channel.send("done")
    except KeyboardInterrupt:
        channel.send("interrupted")
    except BaseException as failure:
        # The tuner then stops this process. Waiting for its signal keeps that out of `atexit`.
        with suppress(KeyboardInterrupt):
            kind = "exited" if isinstance(failure, SystemExit) else "failed"
            channel.send(kind, describe_failure(failure))
            channel.receive()


def _train(
    channel: Channel, function: Callable[..., Any], params: dict[str, Any], seed: int
) -> None:
    output = function(params, seed)
    try:
        for value in reports_of(output):
            channel.send("report", as_report(value))
            if channel.receive()[0] != "next":
                break
    finally:
        getattr(output, "close", lambda: None)()
