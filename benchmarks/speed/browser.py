"""The dashboard and the report in Chromium, up to the frame that shows a thing. No cache."""

import time
from collections.abc import Callable
from functools import cache, partial

from playwright.sync_api import Browser, Page, sync_playwright

from speed.case import ONCE, TRIALS, Case, Peer, Side, Size
from speed.curl import fetch
from speed.figures import REPORT
from speed.inputs import Inputs, installed
from speed.meter import Cost, timed
from speed.reading import STUDIES, optuna_studies, studies
from speed.tuning import ask_and_tell, reopened

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
SHOWN = """sign => new Promise(done => {
    function look() {
        if (!document.querySelector(sign)) return;
        watcher.disconnect();
        requestAnimationFrame(done);
    }
    const watcher = new MutationObserver(look);
    watcher.observe(document, {subtree: true, childList: true, attributes: true});
    look();
    setTimeout(() => done(null), 90000);
})"""
BACK = """steps => new Promise(done => {
    const player = document.getElementById("player");
    new MutationObserver((_, watcher) => {
        watcher.disconnect();
        requestAnimationFrame(() => setTimeout(done));
    }).observe(player, {attributeFilter: ["data-after"]});
    const slider = player.querySelector("[type=range]");
    slider.value = Number(slider.value) - steps;
    slider.dispatchEvent(new Event("input"));
})"""
PLAYER, MOVES, PAUSE_MS = "#player[data-after]", 3, 400


@cache
def browser_of(inputs: Inputs) -> Browser:
    chromium, playwright = installed("chromium"), inputs.enter_context(sync_playwright())
    return inputs.enter_context(playwright.chromium.launch(executable_path=chromium, args=QUIET))


def new_page(inputs: Inputs) -> Page:
    return browser_of(inputs).new_page(viewport={"width": 1366, "height": 1400})


def shown(page: Page, selector: str) -> None:
    assert page.evaluate(SHOWN, selector), f"{page.url} never showed {selector}"


def visit(address: Callable[[Inputs, int], str], selector: str) -> Side:
    def side(inputs: Inputs, n: int) -> Cost:
        url = address(inputs, n)
        with new_page(inputs) as page:
            return timed(lambda: (page.goto(url, wait_until="commit"), shown(page, selector)))

    return side


def study_page(inputs: Inputs, n: int) -> str:
    return f"{inputs.served(inputs.study(n))}/study?name=study"


def optuna_page(inputs: Inputs, n: int, part: str = "") -> str:
    return f"{inputs.optuna_served(inputs.optuna(n))}/dashboard/studies/1{part}"


def report_file(inputs: Inputs, n: int) -> str:
    url = inputs.served(inputs.study(n)) + REPORT
    return inputs.made(f"report-{n}.html", lambda path: path.write_bytes(fetch(url))).as_uri()


def move(steps: int, inputs: Inputs, n: int) -> Cost:
    """The page asks for a step's neighbours in advance, and has a reader's pause to do so."""
    url, costs = study_page(inputs, n), []
    with new_page(inputs) as page:
        page.goto(url, wait_until="commit")
        shown(page, PLAYER)
        for _ in range(MOVES if n > TRIALS.tiny else 1):
            page.wait_for_timeout(PAUSE_MS)
            costs.append(timed(partial(page.evaluate, BACK, steps)))
    return sorted(costs)[len(costs) // 2]


def worker(watched: bool, inputs: Inputs, n: int) -> Cost:
    """Runs of 20 ms, which make a worker write about as often as it ever does."""
    store = inputs.copy(inputs.study(n))
    study, runs = reopened(store, inputs.seed, "random"), min(n, 100)
    with new_page(inputs) as page:
        if watched:
            page.goto(f"{inputs.serve(store)}/study?name=study")
            shown(page, PLAYER)
        return timed(lambda: (time.sleep(0.02), ask_and_tell(study)), runs)


OPTUNA = "optuna-dashboard"
OPTUNA_CHART = Peer(OPTUNA, visit(optuna_page, ".point"))
EACH = Size("trials; each", 12, 100)

CASES = [
    Case(
        "list/dashboard",
        STUDIES,
        visit(lambda inputs, n: inputs.served(studies(inputs, n)), "#studies tbody tr"),
        Peer(
            OPTUNA,
            visit(
                lambda inputs, n: inputs.optuna_served(optuna_studies(inputs, n)),
                "a[href*=studies]",
            ),
        ),
    ),
    Case(
        "launch-form/dashboard",
        ONCE,
        visit(lambda i, _: f"{i.serve(i.new('new.db'))}/new", ".setting"),
    ),
    Case(
        "trials/dashboard",
        TRIALS,
        visit(study_page, "#trials tbody tr"),
        Peer(OPTUNA, visit(partial(optuna_page, part="/trials"), "li .MuiChip-root")),
    ),
    Case(
        "best-so-far/dashboard", TRIALS, visit(study_page, "#best-so-far .main-svg"), OPTUNA_CHART
    ),
    Case("posterior/dashboard", TRIALS, visit(study_page, PLAYER), OPTUNA_CHART),
    Case("player-step/dashboard", EACH, partial(move, 1)),
    Case("player-jump/dashboard", EACH, partial(move, 9)),
    Case(
        "watched-worker/dashboard",
        Size("trials; each further one", 12, 100, needs=1),
        partial(worker, True),
        Peer("the same with no page open", partial(worker, False), target=1.15),
    ),
    Case("report-open/dashboard", TRIALS, visit(report_file, PLAYER), OPTUNA_CHART),
]
