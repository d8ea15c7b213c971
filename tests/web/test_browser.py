"""The dashboard and the report in Chromium. The `page` fixture fails a test on any console error,
outside request, or script that a study's own text managed to run."""

import re
import tomllib
from itertools import pairwise
from math import inf

from playwright.sync_api import expect
from typer.testing import CliRunner

from bo_service.cli.app import app
from bo_service.web.access import Access

HOSTILE = """<script>window.hacked=1</script>"'&../<img src=x onerror=window.hacked=1>"""
SCALES = """plot => Object.entries(plot.layout).filter(([name]) => name.includes("axis"))
    .map(([name, axis]) => [name, axis.range, axis.cmin, axis.cmax])"""


def command(study, *words):
    result = CliRunner().invoke(app, ["--store", study.store.location, *map(str, words)])
    assert result.exit_code == 0, result.output
    return result.output


def report(study, folder, *options):
    command(study, "report", study.name, "--out", folder / "report.html", *options)
    return (folder / "report.html").as_uri()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_step(page, after):
    expect(page.locator("#player")).to_have_attribute("data-after", str(after))


def expect_state(page, state):
    expect(page.locator(".heading .badge")).to_have_text(state)


def draw_every_view(page):
    expect(page.locator("#best-so-far")).to_be_visible()
    cards = page.locator(".grid > .card:visible").all()
    for card in cards:
        card.scroll_into_view_if_needed()
        expect(card.locator(".main-svg").first).to_be_visible()
    expect(page.locator(".problem")).to_have_count(0)
    return [card.get_attribute("id") for card in cards]


def expect_failed_runs_log(page):
    page.get_by_label("Show").select_option("failed")
    expect(page.locator("#trials tbody tr")).to_have_count(1)
    press(page, "Open trial 1")
    texts = page.locator("dialog pre")
    expect(texts.nth(0)).to_contain_text("diverged at step 7")
    expect(texts.nth(1)).to_have_text("loading <script>window.hacked = 1</script> in red")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Open trial 1")).to_be_focused()


def test_a_study_is_launched_from_the_form_watched_stepped_stopped_and_resumed(server, page, user):
    page.goto(server.url)
    expect(page.locator("#studies")).to_contain_text("no studies yet")
    page.get_by_role("link", name="New study").first.click()
    page.get_by_label("Agent").select_option("spibb-tabular")
    for name, mode in {"env": "fixed", "dataset_size": "fixed", "discount": "tuned"}.items():
        page.get_by_label(name, exact=True).select_option(mode)
    page.get_by_label("env: value").fill("gridworld")
    page.get_by_label("dataset_size: value").fill("300")
    page.get_by_label("discount: low").fill("0.8")
    page.get_by_label("Engine").select_option("random")
    page.get_by_label("Trials").fill("100000")
    page.get_by_label("Seeds a trial").fill("1")
    page.get_by_label("discount: high").fill("0.5")
    page.refusals.append((400, "/data/launch"))
    press(page, "Launch")
    expect(page.get_by_role("alert")).to_contain_text("[space] discount: low (0.8) must be below")
    page.get_by_label("discount: high").fill("0.95")
    press(page, "Launch")

    expect_state(page, "running")
    expect(page.locator("#trials tbody tr").nth(3)).to_be_visible()
    press(page, "Stop")
    expect_state(page, "stopped")
    history = server.service.history("study-1")
    user.wait_for(lambda: not server.service.launcher.is_running(history))
    assert history.definition.settings == {"env": "gridworld", "dataset_size": 300}
    expect_step(page, len(history.trials))
    page.get_by_label("Trials seen").fill("1")
    expect_step(page, 2)
    press(page, "Next step")
    expect_step(page, 3)

    press(page, "Resume")
    expect_state(page, "running")
    newest = page.locator("#trials tbody tr").first
    user.wait_for(lambda: int(newest.get_attribute("data-trial")) > len(history.trials))
    expect_step(page, 3)
    page.get_by_role("link", name="Studies").click()
    expect(page.locator("#studies tbody tr")).to_contain_text("study-1")
    page.goto("about:blank")
    server.close()
    assert not server.service.launcher.is_running(history)


def test_a_users_own_script_is_resumed_and_its_failed_runs_log_opens(server, page, scripted):
    page.goto(server.address("scripted"))
    expect(page.locator("#player")).to_contain_text("once a trial has a score")
    press(page, "Resume")
    expect_state(page, "finished")
    expect_step(page, 4)
    expect(page.locator("#answer")).to_contain_text("Verdict on 2 fresh seeds")
    expect_failed_runs_log(page)
    page.get_by_label("Show").select_option("all")
    press(page, "Open trial 0")
    expect(page.locator("dialog .main-svg").first).to_be_visible()


def test_the_player_works_from_the_keyboard_on_scales_that_hold_still(server, page, constrained):
    page.goto(server.address("constrained"))
    expect_step(page, 8)
    plot = page.locator("#player .plot")
    scales = plot.evaluate(SCALES)
    for key, after in (("ArrowLeft", 7), ("ArrowLeft", 6), ("ArrowRight", 7), ("p", 8)):
        page.keyboard.press(key)
        expect_step(page, after)
        assert plot.evaluate(SCALES) == scales
    page.get_by_role("radio", name="All").press("ArrowRight")
    expect(plot.locator(".hm")).to_have_count(1)
    page.locator("#player").get_by_label("Up").select_option("loss")
    expect(plot.locator(".ytick").last).to_have_text("huber")
    page.locator("#player").get_by_label("Up").select_option("(none)")
    expect(plot.locator(".hm")).to_have_count(0)


def test_hovering_names_a_cells_values_and_a_marker_opens_its_trial(server, page, constrained):
    page.goto(server.address("constrained"))
    expect_step(page, 8)
    plot = page.locator("#player .plot")
    plot.locator(".nsewdrag").first.hover(position={"x": 1, "y": 1}, force=True)
    expect(plot.locator(".hovertext")).to_contain_text(re.compile(r"x = 0y = 1-?\d"))
    marker = plot.locator(".scatterlayer .point").first
    marker.hover(force=True)
    expect(plot.locator(".hovertext")).to_contain_text("trial ")
    trial = re.search(r"trial (\d+)", plot.locator(".hovertext").text_content())[1]
    marker.click(force=True)
    expect(page.locator("#trial-title")).to_contain_text(f"Trial {trial} ")


def test_the_page_has_every_view_the_commands_words_and_a_table_that_sorts(
    server, page, constrained
):
    page.goto(server.address("constrained"))
    expect(page.locator("#answer")).to_contain_text("Verdict on 3 fresh seeds")
    said = " ".join(page.locator("#answer").inner_text().split())
    for line in command(constrained, "best", "constrained").splitlines():
        assert " ".join(line.split()) in said
    assert draw_every_view(page) == ["best-so-far", "pareto", "risk", "curves", "importance", "fit"]
    for sign in (1, -1):
        page.locator("#trials").get_by_role("button", name=re.compile("^score")).press("Enter")
        scores = map(float, page.locator("#trials td:nth-child(3)").all_inner_texts())
        assert all(sign * a >= sign * b for a, b in pairwise(scores))


def test_another_objective_rescores_the_page_and_changes_nothing(server, page, constrained):
    revision, cheapest = constrained.history.revision, constrained.best(minimize="cost").trial
    page.goto(server.address("constrained"))
    page.get_by_text("Try another objective").click()
    page.get_by_label("Direction").select_option("minimize")
    page.get_by_label("Formula").fill("cots")
    page.refusals.append((400, "/data/overview"))
    press(page, "Re-score")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean cost?")
    page.get_by_label("Formula").fill("cost")
    press(page, "Re-score")
    expect(page.locator("#answer")).to_contain_text(f"Best: trial {cheapest},")
    expect(page.locator(".winner")).to_have_attribute("data-trial", str(cheapest))
    press(page, "Back to the study's own")
    expect(page.locator("#answer")).to_contain_text(f"Best: trial {constrained.best().trial},")
    assert constrained.history.revision == revision != 0


def test_hostile_names_choices_and_errors_stay_text(server, page, open_study, tmp_path):
    link = '<a href="//site.test">$x$'
    study = open_study(
        HOSTILE,
        space={HOSTILE: {"choices": [HOSTILE, link, "</script>"]}, "x": {"low": 0, "high": 1}},
        search={"engine": "random"},
    )
    for job in iter(study.ask, None):
        reports = [{"reward": job.params["x"], HOSTILE: step} for step in (1, 2)]
        study.tell(job, reports, error=HOSTILE if job.trial == 2 else None)
    file = report(study, tmp_path)
    page.goto(server.url)
    for visit in (page.get_by_role("link", name=HOSTILE).click, lambda: page.goto(file)):
        visit()
        expect(page.locator("h1")).to_have_text(HOSTILE)
        expect_step(page, 6)
        expect(page.locator("#player .plot")).to_contain_text("</script>")
        draw_every_view(page)
        press(page, "Open trial 2")
        expect(page.locator("dialog pre").first).to_have_text(HOSTILE)
        expect(page.locator("main img, main script, main svg a")).to_have_count(0)


def test_a_report_plays_and_opens_a_failed_runs_log_from_a_file(page, scripted, tmp_path):
    scripted.run()
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(report(scripted, tmp_path))
    expect_step(page, 4)
    press(page, "Previous step")
    expect_step(page, 3)
    press(page, "Play")
    expect_step(page, 4)
    expect_failed_runs_log(page)
    run = scripted.history.runs[-1]
    for fact in ("0 to 1", "trials = 4", str(run.seed), run.machine["cpu"], run.machine["torch"]):
        expect(page.locator("#method")).to_contain_text(fact)
    assert [url for url in asked if not url.startswith(("data:", "blob:"))] == [page.url]

    page.goto(report(scripted, tmp_path, "--no-logs"))
    press(page, "Open trial 0")
    expect(page.locator("dialog")).to_contain_text("leaves out its log")
    expect(page.locator("dialog")).not_to_contain_text("loading")


def test_a_report_has_every_view_and_fits_a_phone(page, constrained, tmp_path):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(report(constrained, tmp_path))
    expect_step(page, 8)
    page.get_by_label("Parameters").select_option("x × loss")
    expect(page.locator("#player .ytick").last).to_have_text("huber")
    assert len(draw_every_view(page)) == 6
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_browser_signs_in_with_the_token_and_stays_where_it_was(serve, page, open_study):
    server = serve(Access("correct-horse-battery"))
    open_study("private")
    page.goto(server.address("private"))
    page.refusals.append((403, "/sign-in"))
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    page.get_by_label("Token").fill("correct-horse-battery")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("private")
    assert page.url == server.address("private")


def test_the_form_shows_the_defaults_that_apply_and_tunes_around_them(server, page):
    def mode(name):
        return page.get_by_label(name, exact=True)

    def shown(name):
        return page.locator(".setting", has=mode(name)).locator(".options")

    page.goto(f"{server.url}/new")
    expect(page.get_by_text("is separate")).to_be_hidden()
    page.get_by_label("Agent").select_option("lambda")
    expect(page.get_by_text("is separate")).to_be_visible()
    expect(shown("action_repeat")).to_have_text("7")
    expect(shown("evaluation_episodes")).to_have_text("600")
    summary = page.locator("#settings summary")
    count = int(summary.inner_text().split()[0])
    mode("preset").select_option("fixed")
    page.get_by_label("preset: value").select_option("tiny")
    expect(shown("evaluation_episodes")).to_have_text("4")
    mode("action_scale").select_option("fixed")
    expect(page.get_by_label("action_scale: value")).to_have_value("[0.05, 1]")
    mode("discount").select_option("tuned")
    mode("actor_rate").select_option("tuned")
    expect(summary).to_have_text(f"{count - 4} settings at their defaults, 4 changed")
    assert tomllib.loads(page.get_by_label("Study file").last.input_value())["space"] == {
        "discount": {"low": 0.9, "high": 0.975},
        "actor_rate": {"low": 5e-4, "high": 8e-3, "log": True},
    }
    page.get_by_label("discount: low").fill("")
    page.refusals.append((400, "/data/launch"))
    press(page, "Launch")
    expect(page.get_by_role("alert")).to_contain_text("[space] discount: no value for low")


def test_every_first_range_holds_its_value_and_keeps_within_its_bounds(server, page):
    page.goto(server.url)
    cases = [
        (value, own)
        for agent in server.http.get("/data/agents").json()["agents"].values()
        for entry in agent["schema"].values()
        for own in entry.get("anyOf", [entry])
        if own.get("type") in ("number", "integer")
        for value in (entry["default"], own.get("minimum"), own.get("maximum"), -5, 1e12)
    ]
    ranges = page.evaluate(
        """async cases => {
            const { rangeAround } = await import("/static/range.js");
            return cases.map(([value, schema]) => rangeAround(value, schema));
        }""",
        [list(case) for case in cases],
    )
    assert len(ranges) > 200
    for (value, own), found in zip(cases, ranges, strict=True):
        low, high = found["low"], found["high"]
        assert own.get("minimum", -inf) <= low < high <= own.get("maximum", inf), (value, own)
        assert own.get("exclusiveMinimum", -inf) < low and high < own.get("exclusiveMaximum", inf)
        assert value in (None, -5, 1e12) or low <= value <= high
