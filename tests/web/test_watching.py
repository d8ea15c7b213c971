"""What the server tells a study's page."""

import json
import math
import sqlite3
from contextlib import closing

import pytest

from bo_service.plots import Player
from bo_service.report.answers import answers
from bo_service.report.snapshot import Snapshot
from bo_service.search import posterior


def ask(server, what, study="study", **query):
    return server.http.get(f"/data/{what}", params={"q": json.dumps({"study": study, **query})})


def train(params, seed):
    return {"reward": -((params["x"] - 0.3) ** 2) + seed % 7 / 100}


def test_the_posterior_after_trial_5_is_the_same_then_after_a_restart_and_after_trial_24(
    serve, open_study
):
    def numbers(server):
        data = Player(server.service.history("study")).frame(5).data
        traces = ask(server, "frame", params=["x"], after=5, layer="mean").json()["plot"]["data"]
        return data, [y for trace in traces for y in trace["y"]]

    study, first = open_study(budget={"trials": 24, "seeds": 1}), serve()
    jobs = iter(study.ask, None)
    for _, job in zip(range(5), jobs, strict=False):
        study.tell(job, train(job.params, job.seed))
    job = next(jobs)
    then = numbers(first)
    assert numbers(serve()) == then
    study.tell(job, train(job.params, job.seed))
    study.run(train)
    assert len(study.history.trials) == 24
    data, drawn = numbers(first)
    assert (data, drawn) == numbers(serve()) and data == then[0]
    # What is drawn is rounded to the player's scales, which grow with the study.
    assert drawn == pytest.approx(then[1], abs=1e-5)


def test_polls_send_only_what_changed_and_add_up_to_the_whole_table(server, open_study):
    study = open_study(search={"engine": "random"})
    rows, seen, sizes = {}, None, []
    for number, job in enumerate(iter(study.ask, None)):
        late = {"late": float("nan")} if number >= 3 else {}
        study.tell(job, train(job.params, job.seed) | late)
        found = ask(server, "overview", seen=seen).json()
        seen, table = found["mark"], found["changes"]["table"]
        rows |= {row["trial"]: row for row in table["rows"]}
        sizes.append(len(table["rows"]))
        assert "changes" not in ask(server, "overview", seen=seen).json()
        assert list(rows.values()) == ask(server, "overview").json()["changes"]["table"]["rows"]
    assert sizes == [1, 1, 1, 4, 1, 1]


def test_a_past_moment_is_shown_as_it_was_even_by_a_new_server(serve, open_study):
    study, first = open_study(search={"engine": "random"}), serve()
    study.run(train)
    at = ask(first, "overview").json()["at"]
    then = ask(first, "frame", at=at, params=["x"], after=4).json()
    study.set_budget(trials=9)
    study.run(lambda params, seed: 100.0)
    assert ask(serve(), "frame", at=at, params=["x"], after=4).json() == then


def test_the_views_offered_at_a_moment_can_all_be_drawn_at_that_moment(server, open_study):
    study, statuses = open_study(search={"engine": "random"}), set()

    def watched(params, seed):
        for step in (1, 2):
            at = ask(server, "overview").json()["at"]
            views = [v["kind"] for v in ask(server, "views", at=at).json() if not v["why_not"]]
            yield step * params["x"]
            statuses.update(ask(server, "view", at=at, kind=kind).status_code for kind in views)

    study.run(watched)
    assert statuses == {200}


def test_no_lock_is_held_while_the_server_computes(server, constrained, monkeypatch):
    locked = []

    def computing(snapshot, *_, **__):
        with closing(sqlite3.connect(server.store, timeout=0)) as other:
            locked.append(other.execute("BEGIN EXCLUSIVE").connection.in_transaction)
        return {}

    for what in ("answer", "view", "player", "frame"):
        monkeypatch.setattr(Snapshot, what, computing)
        assert ask(server, what, "constrained").is_success
    assert locked == [True] * 4


@pytest.mark.parametrize("value", [math.nan, math.inf, 1e200])
def test_a_run_with_nothing_to_draw_shows_its_error_and_spoils_no_report(server, open_study, value):
    study = open_study(search={"engine": "random"})
    study.tell(study.ask(), [{"reward": value}] * 2, error="it diverged \udc80")
    study.tell(study.ask(), 1.0)
    found = ask(server, "run", run=0).json()
    assert found["figure"] is None and found["texts"][0][1].startswith("it diverged")
    assert ask(server, "report").is_success


def test_a_reports_pairs_of_parameters_share_each_steps_gp(constrained, monkeypatch):
    made, real = [], posterior.posterior_after
    monkeypatch.setattr(posterior, "posterior_after", lambda h, n: made.append(n) or real(h, n))
    history = constrained.history
    found = answers(Snapshot(history), constrained.store, logs=False)
    frames = [(query, frame) for what, query, frame in found if what == "frame"]
    assert len({tuple(query["params"]) for query, _ in frames}) == 3
    assert len(made) <= len(history.trials) + 2 and set(made) == set(range(1, 9))
    query, frame = frames[-1]
    assert frame == Snapshot(history).frame(**query)


def test_bad_questions_get_sentences(server, constrained):
    for what, query in (
        ("overview", {"study": "constraint"}),
        ("overview", {"objective": {"maximize": "nothing"}}),
        ("overview", {"objective": {"maximize": "reward +"}}),
        ("view", {"kind": "nothing"}),
        ("view", {"kind": "pareto", "x": "nothing"}),
        ("view", {"kind": "pareto", "x": [1]}),
        ("view", {"kind": "risk", "share": "half"}),
        ("frame", {"params": ["nothing"], "after": 5}),
        ("frame", {"params": ["x"], "after": 500}),
        ("frame", {"params": ["x"], "after": 5, "layer": "nothing"}),
        ("trial", {"trial": 500}),
        ("run", {"run": -1}),
    ):
        reply = ask(server, what, **{"study": "constrained"} | query)
        assert reply.is_client_error and reply.json()["detail"].endswith((".", "?")), query


def test_a_study_that_was_deleted_and_made_again_is_not_confused_with_the_old(server, open_study):
    study = open_study(search={"engine": "random"})
    study.run(train)
    assert ask(server, "overview").json()["changes"]["table"]["rows"] != []
    study.delete()
    assert ask(server, "overview").status_code == 404
    open_study()
    assert ask(server, "overview").json()["changes"]["table"]["rows"] == []


def test_a_launched_process_that_fails_leaves_its_reason_on_the_page(server, scripted, user):
    (server.store.parent / "train.py").write_text("raise SystemExit('no such simulator')")
    server.http.post("/data/resume", json={"study": "scripted"}).raise_for_status()
    user.wait_for(lambda: ask(server, "overview", "scripted").json()["status"]["problems"])
    status = ask(server, "overview", "scripted").json()["status"]
    assert status["state"] == "unfinished" and "no such simulator" in status["problems"][0]
