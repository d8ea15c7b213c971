import random
import time

import pytest

from bo_service import InputError
from bo_service.trainers.protocol import RunError


@pytest.fixture
def function(user, trainer):
    def make(source, **options):
        user.write("train.py", source)
        return trainer(function="train.py:train", **options)

    return make


def test_runs_share_one_light_process(function):
    start = function("""
        import os, sys
        def train(params, seed):
            heavy = {"torch", "pydantic", "sqlalchemy", "numpy"} & sys.modules.keys()
            return {"reward": params["x"] + seed, "pid": os.getpid(), "heavy": len(heavy)}
    """)
    (first,), (second,) = list(start(1)), list(start(2))
    assert first == {"reward": 1.5, "pid": second["pid"], "heavy": 0}
    assert second["reward"] == 2.5


def test_numpy_and_torch_scalars_are_metrics(function):
    start = function("""
        import numpy as np, torch
        def train(params, seed):
            loss = torch.ones(1, requires_grad=True) * 2
            return {"reward": np.float32(1.5), "loss": loss, "curve": np.ones(3), "note": "hi"}
    """)
    assert list(start()) == [{"reward": 1.5, "loss": 2.0}]


@pytest.mark.parametrize("reference", ["my/code/train.py:train", "my.code.train:train"])
def test_imports_and_multiprocessing_work_in_a_package(user, trainer, reference):
    user.write("my/__init__.py", "")
    user.write("my/code/__init__.py", "")
    user.write("my/code/near.py", "N = 3")
    user.write(
        "my/code/train.py",
        """
        import multiprocessing
        from .near import N
        def square(n):
            return n * n
        def train(params, seed):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                return sum(pool.map(square, range(N)))
        """,
    )
    assert list(trainer(function=reference)()) == [{"reward": 5}]


@pytest.mark.parametrize("name", ["train.py", "my-train.v2.py", "signal.py"])
def test_a_file_of_any_name_finds_its_siblings_and_data(user, trainer, name):
    user.write("data.txt", "4")
    user.write("src/sibling.py", "N = 3")
    user.write(
        f"src/{name}",
        """
        import argparse, os, sibling
        argparse.ArgumentParser().parse_args()
        def train(params, seed):
            size = int(open("data.txt").read())
            os.chdir("src")
            return sibling.N * size
        """,
    )
    start = trainer(function=f"src/{name}:train")
    assert list(start()) == list(start()) == [{"reward": 12}]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("1 / 0", r'(?s)^Traceback[^\n]*\n  File "[^\n]*train.py".*ZeroDivisionError'),
        ("print('bad flag', file=sys.stderr); sys.exit(2)", r"(?s)bad flag.*SystemExit: 2"),
        ("os._exit(0)", "exited with status 0"),
        ("os.fork() and os._exit(3); time.sleep(600)", "exited with status 3"),
        ("ctypes.string_at(0)", r"(?s)Segmentation fault.*train.py"),
        ("os.kill(os.getpid(), 9)", "lack of memory"),
        ("input()", "EOFError"),
        ("return 'good'", "holds no number"),
    ],
)
def test_a_fault_fails_its_run_and_no_other(function, fault, message):
    start = function(f"""
        import ctypes, os, resource, sys, time
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        def train(params, seed):
            if seed == 1:
                {fault}
            return seed
    """)
    with pytest.raises(RunError, match=message):
        list(start(1))
    assert list(start(2)) == [{"reward": 2}]


def test_the_time_limit_kills_a_run_that_ignores_signals(user, function):
    start = function(
        """
        import os, signal, time
        print(os.getpid(), file=open("pids", "a"), flush=True)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        def train(params, seed):
            time.sleep(600)
        """,
        minutes=0.002,
    )
    with pytest.raises(RunError, match="minutes_per_run"):
        list(start())
    assert user.lines("pids") and not user.living()


def test_importing_and_pausing_are_outside_the_time_limit(function):
    source = "import time\ntime.sleep(1.3)\ndef train(params, seed): yield from (1, 2)"
    training = function(source, minutes=0.02)()
    next(training)
    time.sleep(1.3)
    assert list(training) == [{"reward": 2}]


def test_a_generator_goes_only_as_far_as_asked_and_is_closed(user, function):
    training = function("""
        def train(params, seed):
            try:
                for step in range(9):
                    print(step)
                    yield step
            finally:
                print("closed")
    """)()
    next(training), next(training)
    training.close()
    assert user.lines("run-0/stdout.log") == ["0", "1", "closed"]


def test_paused_runs_keep_their_global_generators(function):
    start = function("""
        import random
        def train(params, seed):
            random.seed(seed)
            for _ in range(3):
                yield random.random()
    """)
    curves = zip(*zip(start(1), start(2), strict=True), strict=True)
    for seed, curve in enumerate(curves, start=1):
        alone = random.Random(seed)
        assert [report["reward"] for report in curve] == [alone.random() for _ in range(3)]


def test_each_run_keeps_its_own_output_over_attempts(user, function, capfd, monkeypatch):
    monkeypatch.setenv("BO_SERVICE_STORE", "secret.db")
    start = function("""
        import os
        def train(params, seed):
            print(os.environ["BO_SERVICE_RUN_DIR"], os.environ.get("BO_SERVICE_STORE"))
            os.write(2, b"from C %d\\n" % seed)
            return 1
    """)
    for seed in (1, 2, 1):
        list(start(seed))
    assert user.lines("run-2/stdout.log") == [f"{user.path / 'run-2'} None"]
    assert user.lines("run-1/stderr.log") == ["from C 1"] * 2
    assert capfd.readouterr() == ("", "")


def test_a_process_that_dies_between_runs_is_replaced(user, function):
    start = function("""
        import os
        print(os.getpid(), os.getppid(), sep="\\n", file=open("pids", "a"), flush=True)
        def train(params, seed):
            return seed
    """)
    list(start(1))
    host, keeper = user.living()
    host.kill()
    user.wait_for(lambda: not host.is_running() and keeper.status() == "sleeping")
    assert list(start(2)) == [{"reward": 2}]


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("trian.py:train", "there is no file .* Did you mean train.py"),
        ("train.py:trian", "has no function trian. Did you mean train"),
        ("absent.module:train", "there is no module absent.module"),
    ],
)
def test_a_missing_function_is_refused_before_the_study_is_stored(user, reference, message):
    user.write("train.py", "def train(params, seed): return 1")
    user.define(function=reference)
    with pytest.raises(InputError, match=f"study.toml: function: .*{message}"):
        user.open()
    assert not user.store.exists()
