import os
import sys
import time

import pytest

from bo_service.trainers.protocol import RunError


@pytest.fixture
def script(user, trainer):
    def make(source, **options):
        user.write("train.py", source)
        return trainer(command=["python", "train.py"], **options)

    return make


def test_reports_are_found_among_untidy_output(user, script, capfd):
    start = script(r"""
        import sys
        out = sys.stdout.buffer
        out.write(b'{"lr": 0.1, "reward": "dense"}\n\xff\xfe not text\n' + b"." * 3_000_000 + b"\n")
        out.write(b'\r 10%|#  |\r 20%|## |{"reward": 1}\r\n\x1b[32m{"reward": 2}\x1b[0m\n')
        print("warning: {unclosed", file=sys.stderr)
        out.write(b'{"reward": 3, "curve": [' + b"1, " * 100_000 + b'1]}')
    """)
    assert list(start()) == [{"reward": 1}, {"reward": 2}, {"reward": 3}]
    assert b"\xff\xfe not text" in (user.path / "run-0/stdout.log").read_bytes()
    assert user.lines("run-0/stderr.log") == ["warning: {unclosed"]
    assert capfd.readouterr() == ("", "")


def test_a_script_that_logs_to_stderr_is_heard(script):
    start = script("import logging; logging.warning('return %s', -2.5)", pattern=r"return (\S+)")
    assert list(start()) == [{"reward": -2.5}]


def test_a_command_is_told_its_folder_and_seed_but_not_the_store(user, trainer, monkeypatch):
    monkeypatch.setenv("BO_SERVICE_STORE", "secret.db")
    code = 'echo "$BO_SERVICE_SEED$BO_SERVICE_STORE" > "$BO_SERVICE_RUN_DIR/seen"; echo got {x}'
    assert list(trainer(command=["sh", "-c", code], pattern="got (.*)")(7)) == [{"reward": 0.5}]
    assert user.lines("run-7/seen") == ["7"]


def test_a_bad_exit_fails_the_run_with_this_attempts_error_output(user, script):
    user.write("run-0/stderr.log", "an earlier attempt\n")
    training = script("""print('{"reward": 1}'); raise SystemExit("no such env")""")()
    assert next(training) == {"reward": 1}
    with pytest.raises(RunError, match=r"^the command exited with status 1:\nno such env$"):
        next(training)


def test_a_pattern_that_matches_a_traceback_does_not_hide_it(script):
    start = script("def train():\n    return missing\ntrain()", pattern=r"return (\S+)")
    with pytest.raises(RunError, match="NameError"):
        list(start())


def test_a_command_without_a_report_is_told_how_to_give_one(script):
    with pytest.raises(RunError, match=r"(?s)return was 3.*print a line of JSON.*or set pattern"):
        list(script("print('return was 3')")())


def test_a_program_that_cannot_start_fails_its_run(user, trainer):
    user.write("train", "no interpreter is named").chmod(0o755)
    with pytest.raises(RunError, match="could not be started"):
        list(trainer(command=["./train"])())


def test_a_paused_command_is_suspended_and_its_clock_stands_still(user, script):
    training = script(
        """
        import os, time
        print(os.getpid(), file=open("pids", "a"), flush=True)
        print('{"reward": 1}')
        while not os.path.exists("go"):
            time.sleep(0.01)
        print('{"reward": 2}')
        """,
        minutes=0.04,
    )()
    assert next(training) == {"reward": 1}
    user.wait_for(lambda: user.living()[0].status() == "stopped")
    time.sleep(2.5)
    user.write("go", "")
    assert list(training) == [{"reward": 2}]


def test_the_time_limit_kills_a_command_that_never_stops_printing(trainer):
    start = trainer(command=["sh", "-c", "while :; do echo busy; done"], minutes=0.003)
    with pytest.raises(RunError, match="minutes_per_run"):
        list(start())


def test_a_stopped_command_may_tidy_up(user, script):
    training = script("""
        import signal, sys, time
        signal.signal(signal.SIGTERM, lambda *_: sys.exit("saved"))
        print('{"reward": 1}')
        time.sleep(600)
    """)()
    next(training)
    time.sleep(0.2)
    training.close()
    assert user.lines("run-0/stderr.log") == ["saved"]


@pytest.mark.skipif(sys.prefix == sys.base_prefix, reason="needs a virtual environment")
@pytest.mark.parametrize("active", [False, True])
def test_python_is_the_tuners_unless_another_is_active(user, script, monkeypatch, active):
    other = user.write("other/bin/python", """#!/bin/sh\necho '{"reward": 0}'""")
    other.chmod(0o755)
    monkeypatch.setenv("PATH", f"{other.parent}{os.pathsep}{os.defpath}")
    monkeypatch.setenv("VIRTUAL_ENV", str(user.path / "other") if active else "")
    monkeypatch.delenv("CONDA_DEFAULT_ENV", raising=False)
    start = script("""import bo_service; print('{"reward": 1}')""")
    assert list(start()) == [{"reward": 0 if active else 1}]
