"""`store="http://..."`: the same study as with a database, whatever the network does."""

import json
import math
import random
import socket
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bo_service import Study
from bo_service.core.errors import InputError, StudyError
from bo_service.core.history import Change
from bo_service.core.records import Choice, Control, Decision, Lease, Run, Trial
from bo_service.core.spelling import SECTIONS, spell
from bo_service.location import open_store
from bo_service.remote import connection
from bo_service.remote.wire import records_of


def same(one, other):
    """Leaves nothing out, and takes NaN as equal to itself."""
    return all(
        repr(getattr(one, name)) == repr(getattr(other, name))
        for name in (*SECTIONS, "revision", "seconds", "control")
    )


def add_report(name, history):
    run = history.runs[0]
    return Change(runs=[replace(run, reports=(*run.reports, {name: 1.0}))])


@contextmanager
def stand_in(answer):
    """A server on loopback. `answer` gives a status and a body, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            if reply := answer(self, self.rfile.read(int(self.headers.get("content-length", 0)))):
                self.send_response_only(reply[0])
                self.end_headers()
                self.wfile.write(reply[1])

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()


def test_a_study_on_a_server_ends_as_it_does_in_a_file(server, tmp_path):
    def train(params, seed):
        if params["x"] > 0.9:
            raise ValueError("odd text: \0 \udcff")
        for step in range(10):
            yield {"reward": (step + 1) * params["x"] + seed % 7 / 50, "odd": math.nan}

    definition = server.define(
        budget={"runs": 9, "confirm": 2}, search={}, try_first=[{"x": 0.5}, {"x": 0.95}]
    )
    remote = Study.open(definition, store=server.url)
    local = Study.open(definition, store=tmp_path / "own.db")
    assert repr(remote.run(train)) == repr(local.run(train))
    assert remote.runs().drop(columns="seconds").equals(local.runs().drop(columns="seconds"))
    assert {"failed", "stopped", "complete"} == set(remote.runs().state)
    assert same(remote.history, server.stored(remote))
    assert same(remote.history, open_store(server.url).load(remote.name))


def test_contending_writers_lose_nothing_and_need_two_tries_each(server):
    study = server.open()
    study.ask()
    store, start, tries = study.store, study.history, []

    def write(name):
        history = start
        for _ in range(5):
            history = store.update(history, lambda h: tries.append(name) or add_report(name, h))

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write, map(str, range(16))))
    written = [name for report in server.stored(study).runs[0].reports for name in report]
    assert sorted(written) == sorted(list(map(str, range(16))) * 5)
    # Without a queue each would need about eight. A turn that lapses on a slow machine adds one.
    assert len(tries) <= 2.5 * len(written)


def test_a_writer_that_stalls_in_its_turn_holds_nobody_up_and_overwrites_nothing(server):
    study = server.open()
    study.ask()
    store, old = study.store, study.history
    new = store.update(old, partial(add_report, "first"))

    def stalling(history):
        if history.revision == new.revision:
            with ThreadPoolExecutor() as other:
                other.submit(store.update, new, partial(add_report, "second")).result()
        return add_report("third", history)

    reports = store.update(old, stalling).runs[0].reports
    assert [name for report in reports for name in report] == ["first", "second", "third"]


def test_lost_requests_and_lost_replies_neither_lose_nor_double_a_change(server, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PATIENCE_SECONDS", connection.PATIENCE_SECONDS)
    dice, lost = random.Random(0), []

    def flaky(request, body):
        fate = dice.choice(["passes", "passes", "passes", "request", "reply", "502"])
        if body and not lost:
            fate = "reply"
        if fate != "request":
            path = server.url + request.path
            reply = server.api.request(
                request.command, path, content=body, headers=dict(request.headers)
            )
        if fate == "passes":
            return reply.status_code, reply.content
        lost.extend([fate] * bool(body))
        return (502, b"<h1>Bad Gateway</h1>") if fate == "502" else None

    direct = server.open()
    direct.ask()
    with stand_in(flaky) as address:
        store = open_store(address)
        history = direct.history
        edition = history.editions[0]
        renamed = edition.definition.model_copy(update={"name": f"{direct.name}-copy"})
        assert store.add(replace(history, editions=(replace(edition, definition=renamed),)))
        for n in range(8):
            history = store.update(history, partial(add_report, f"step {n}"))
            direct.store.update(history, partial(add_report, "another's"))
    names = [name for report in server.stored(direct).runs[0].reports for name in report]
    assert names == [name for n in range(8) for name in (f"step {n}", "another's")]
    assert set(lost) == {"request", "reply", "502"}


def test_a_result_that_is_told_while_the_server_is_away_is_kept(own_server):
    study = own_server.open()
    job = study.ask()
    starter = own_server.restart_soon()
    study.tell(job, 4.0)
    starter.join()
    assert [run.reports for run in own_server.stored(study).runs] == [({"reward": 4.0},)]


def test_a_study_takes_anothers_name_and_the_server_forgets_its_old_name_and_stop(server):
    old, spare = server.open(), server.open()
    name, spare_name = old.name, spare.name
    spare.tell(spare.ask(), 1.0)
    spare.stop()
    history = spare.history
    with pytest.raises(InputError, match="name"):
        spare.store.take_name(history, "two\nlines", False)
    for _ in range(2):
        spare.store.take_name(history, name, False)
    server.get(f"/studies/{spare_name}", 404)
    server.post(f"{server.job(f'/studies/{name}')}/tell", metrics={"reward": 2.0})
    stored = server.stored(f"/studies/{name}")
    assert (stored.uid, stored.control.stopped) == (history.uid, False)
    assert [run.result["reward"] for run in stored.runs] == [1.0, 2.0]


def test_a_reader_catches_up_with_an_edit_that_rewrites_old_trials(server):
    definition = server.define(settings={"y": 2})
    reader = server.open(**definition)
    reader.tell(reader.ask(), 1.0)
    space = definition["space"] | {"y": {"low": 1, "high": 3}}
    editor = server.open(**definition | {"settings": {}, "space": space})
    editor.ask()
    assert reader.history.trials[0].fixed == {"y": 2}
    assert same(reader.history, server.stored(reader))


def test_leases_follow_the_servers_clock(server, monkeypatch):
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() - 5000)
    assert server.open().store.now() == pytest.approx(real(), abs=1000)


def test_only_new_reports_are_sent(server):
    study = server.open()
    study.ask()
    history = study.store.update(study.history, partial(add_report, "old"))
    sent = spell(records_of(add_report("new", history), [(0, 1, 1)]))
    assert "new" in sent and "old" not in sent


def _run(**fields):
    return lambda h: Change(runs=[replace(h.runs[1], **fields)])


def _decision(**fields):
    return lambda h: Change(decisions=[replace(h.decisions[0], **{"number": 2} | fields)])


def _renamed(history):
    first = history.editions[0]
    definition = first.definition.model_copy(update={"name": "another"})
    return Change(editions=[replace(first, number=1, definition=definition)])


@pytest.mark.parametrize(
    "damage",
    [
        *(_run(number=number) for number in (-1, -9, 0, 7)),
        _run(trial=9),
        _run(seed=None),
        _run(number=2, seed=2**70),
        _run(state="fine"),
        _run(attempt=0),
        _run(attempt=2**40),
        _run(decision=9),
        _run(seconds=math.nan),
        _run(reports=({"reward": "high"},)),
        _run(reports=(dict.fromkeys(map(str, range(1001)), 1.0),)),
        _run(lease=Lease("w", "h", -1, 0.0, None)),
        lambda h: Change(control=Control(decider=Lease("w", "h", 2**70, 0.0, None))),
        lambda h: Change(runs=[h.runs[1], h.runs[1]]),
        lambda h: Change(trials=[Trial(2, {"x": 0.5})]),
        lambda h: Change(trials=[Trial(0, {"x": 0.5})]),
        lambda h: Change(trials=[Trial(2, {"x": 10**400})], runs=[Run(2, 2, 1)]),
        lambda h: Change(editions=h.editions),
        _renamed,
        _decision(number=0),
        _decision(stops=(9,)),
        _decision(seen=10**6),
        _decision(seen=0),
        _decision(gp={"surfaces": 1}),
        _decision(choice=Choice(0, 1.0, 1.0, constraints=(1.0,))),
        lambda h: Change(decisions=[Decision("end", choice=Choice(9, 1.0, 1.0), number=2)]),
    ],
)
def test_a_bad_client_cannot_damage_a_study(server, damage):
    study = server.open()
    study.tell(study.ask(), 1.0)
    study.ask()
    before = study.history
    with pytest.raises(InputError):
        study.store.update(before, damage)
    assert same(before, server.stored(study))
    study.tell(study.ask(), 2.0)


def test_a_damaged_study_cannot_be_added(server):
    study = server.open()
    study.ask()
    with pytest.raises(InputError, match="its trial"):
        study.store.add(replace(study.history, trials=()))


def test_a_wrong_address_or_token_is_explained_without_showing_a_secret(server, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PATIENCE_SECONDS", 0.1)

    def complaint(address, token="a-wrong-secret-token"):
        monkeypatch.setenv("BO_SERVICE_TOKEN", token)
        with pytest.raises((InputError, StudyError)) as caught:
            Study.open("any", store=address)
        assert "secret" not in str(caught.value)
        return str(caught.value)

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "Check the address" in complaint(f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert "is not this server's" in complaint(server.url)
    assert "needs its token. Set BO_SERVICE_TOKEN" in complaint(server.url, "")
    assert "BO_SERVICE_TOKEN" in complaint(server.url, "a secret\nin two lines")
    assert "BO_SERVICE_TOKEN" in complaint(server.url.replace("//", "//me:secret@"))
    assert "BO_SERVICE_TOKEN" in complaint(f"{server.url}?token=secret")
    assert "no bo-service server" in complaint(f"{server.url}/typo", server.token)
    assert "no server's address" in complaint("http://127.0.0.1:port")
    with stand_in(lambda *_: (200, b"<h1>Welcome</h1>")) as other:
        assert "no bo-service server" in complaint(other)


@pytest.mark.parametrize("path", ["../escaped", "/escaped", "link/escaped"])
def test_a_server_cannot_put_a_file_outside_the_runs_folder(server, tmp_path, path):
    study = server.open()
    study.tell(study.ask(), 1.0)
    history, folder = study.history, tmp_path / "runs" / "one"
    folder.mkdir(parents=True)
    (folder / "link").symlink_to(tmp_path)
    path = path.replace("/escaped", f"{tmp_path}/escaped") if path[0] == "/" else path
    listed = json.dumps([{"path": path, "size": 1, "sha256": uuid.uuid4().hex}]).encode()
    with stand_in(lambda *_: (200, listed)) as address, pytest.raises(InputError, match="folder"):
        open_store(address).fetch_files(history, history.runs[0], folder)
    assert not list(tmp_path.rglob("escaped"))
