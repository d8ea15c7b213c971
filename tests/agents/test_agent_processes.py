import json
import signal
import subprocess
import sys
import time

import pytest

from bo_agents.spibb import SPIBB_DQN
from bo_agents.threads import map_on_cores


def python(code):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout


def test_checking_settings_imports_no_torch():
    python(
        "import sys; from bo_agents.spibb import SPIBB_DQN; SPIBB_DQN.settings(n_wedge=1);"
        "assert 'torch' not in sys.modules"
    )


def test_a_fresh_process_on_one_core_gives_the_same_bits():
    params = {"dataset_size": 3000, "n_wedge": 1.5, "updates": 200, "evaluation_episodes": 200}
    printed = python(
        "import json, os\n"
        "if hasattr(os, 'sched_setaffinity'):\n"
        "    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})\n"
        "from bo_agents.spibb import SPIBB_DQN\n"
        f"print(json.dumps(list(SPIBB_DQN.train({params}, range(5)))))"
    )
    assert json.loads(printed) == list(SPIBB_DQN.train(params, range(5)))


@pytest.mark.parametrize("slow", [{"updates": 10**6}, {"dataset_size": 200_000}])
def test_ctrl_c_stops_training_promptly(slow):
    code = (
        "import signal, threading\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "import bo_agents.spibb.training\n"
        "from bo_agents.spibb import SPIBB_DQN\n"
        "print(flush=True)\n"
        "try:\n"
        f"    list(SPIBB_DQN.train({slow}, range(40)))\n"
        "except KeyboardInterrupt:\n"
        "    print(threading.active_count(), flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            time.sleep(1)
            child.send_signal(signal.SIGINT)
            sent = time.monotonic()
            assert int(child.stdout.readline()) == 1
            assert time.monotonic() - sent < 2
        finally:
            child.kill()


def test_one_jobs_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        map_on_cores(lambda number: 1 / number, [1, 0, 2])
