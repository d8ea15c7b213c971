"""The same workers, on a Dask cluster that already exists.

Dask only finds each a place. Leases and results are in the store, so a task that Dask starts again
after losing its machine simply joins the study as one more worker.
"""

import time
import uuid
from collections.abc import Mapping
from typing import Any

from bo_service.core.errors import InputError, StudyError, install_command
from bo_service.crew import Deaths, Member, order_for, watch
from bo_service.worker.dispatcher import Dispatcher
from bo_service.worker.loop import WAIT_SECONDS, Progress

CONNECT_SECONDS = 30


def supervise_on_dask(
    dispatcher: Dispatcher, cluster: Any, workers: int | None, progress: Progress | None
) -> None:
    """`cluster` is a scheduler's address, a cluster or a client. With no number of `workers`,
    there is one for each of Dask's, as they come and go."""
    try:
        from distributed import Client
    except ImportError:
        command = install_command("distributed>=2024.8")
        raise InputError(f"--dask needs Dask. Install it: {command}") from None
    if isinstance(cluster, Client):
        _supervise(dispatcher, cluster, workers, progress)
        return
    if not cluster:
        raise InputError("--dask: give the scheduler's address, as in tcp://HOST:8786.")
    try:
        client = Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StudyError(f"--dask: {error}. Check the scheduler's address.") from None
    with client:
        _supervise(dispatcher, client, workers, progress)


def _supervise(
    dispatcher: Dispatcher, client: Any, workers: int | None, progress: Progress | None
) -> None:
    from distributed import KilledWorker

    runs = dispatcher.store.folder(dispatcher.history).parent
    runs.mkdir(parents=True, exist_ok=True)
    # A store that a machine has never reached is more likely misnamed than restarting.
    order = _Order(order_for(dispatcher) | {"runs": str(runs), "patience": 60})
    tasks: dict[Any, str | None] = {}
    deaths = Deaths(workers or 4)
    try:
        while True:
            if client.status not in ("running", "connecting"):
                raise StudyError(
                    "--dask: the scheduler has gone. Resume the study: nothing is lost."
                )
            places = client.nthreads()
            for _ in range((workers or max(1, len(places))) - len(tasks)):
                place = next((p for p in places if p not in tasks.values()), None)
                share = 1 if workers is None else -(-workers // max(1, len(places)))
                key = f"bo-service-worker-{uuid.uuid4().hex}"
                hint = {"workers": [place], "allow_other_workers": True} if place else {}
                tasks[client.submit(_work, order, share, key=key, **hint)] = place
            time.sleep(WAIT_SECONDS)
            ended = [task for task in tasks if task.done()]
            watch(dispatcher, progress)
            for task in ended:
                del tasks[task]
                lost = task.cancelled() or isinstance(task.exception(), KilledWorker)
                # A worker finishes only once the study is over or stopped.
                if not lost and task.result():
                    return
                deaths.add(dispatcher.history)
    finally:
        if client.status == "running":
            client.cancel(list(tasks))


class _Order:
    """Dask logs the arguments of a task that fails, and the store's URL may hold a password."""

    def __init__(self, content: Mapping[str, Any]) -> None:
        self.content = content


def _work(order: _Order, share: int) -> bool:
    """In a process of its own, a run that crashes cannot take Dask's worker with it."""
    from distributed import get_worker
    from distributed.worker import thread_state

    state, key = get_worker().state, thread_state.key
    member = Member(order.content, max(1, state.nthreads // share))
    try:
        # Dask cannot interrupt a task. It only marks one that its client no longer wants.
        while member.is_alive() and getattr(state.tasks.get(key), "state", "") == "executing":
            time.sleep(WAIT_SECONDS)
        return not member.is_alive() and member.finished()
    finally:
        member.close()
