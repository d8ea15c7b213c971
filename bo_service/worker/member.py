"""The process of a worker that a supervisor has started. See `crew.Member`."""

import json
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import Any, BinaryIO

from bo_service.core.collector import spare_the_collector
from bo_service.core.errors import InputError, StudyError
from bo_service.worker.interrupts import end_cleanly_on_sigterm

# A trainer that will not heed Ctrl-C for this long is left to its keeper.
LEAVE_SECONDS = 45.0


def main() -> None:
    spare_the_collector()
    # The trainer may read its standard input and print, so both are taken away from it.
    orders, outcome = os.fdopen(os.dup(0), "rb", buffering=0), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        end_cleanly_on_sigterm()
        if line := orders.readline():
            threading.Thread(target=_leave_when_dismissed, args=[orders], daemon=True).start()
            print("\n" + json.dumps(_outcome(json.loads(line))), file=outcome, flush=True)
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _leave_when_dismissed(orders: BinaryIO) -> None:
    orders.read()
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    time.sleep(LEAVE_SECONDS)
    os._exit(1)


def _outcome(order: dict[str, Any]) -> tuple[str, str]:
    from bo_service.core.history import History
    from bo_service.location import open_store
    from bo_service.trainers.approval import adopt
    from bo_service.trainers.selection import make_trainer
    from bo_service.worker.dispatcher import Dispatcher
    from bo_service.worker.loop import Worker
    from bo_service.worker.patience import patiently

    try:
        if os.path.isdir(order.get("runs", "")):  # noqa: PTH112
            os.environ.setdefault("BO_SERVICE_RUNS", order["runs"])
        store = open_store(order["store"])
        history = patiently(lambda: store.refresh(History(order["study"])), order["patience"])
        adopt(order["approved"])
        trainer = make_trainer(history.definition)
        Worker(Dispatcher(store, history), trainer, None).work()
    except InputError as error:
        return "input", str(error)
    except (StudyError, OSError) as error:
        return "study", str(error)
    except Exception:
        return "study", f"a worker failed:\n{traceback.format_exc()}"
    return "done", ""
