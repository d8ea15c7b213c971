// A study's page. `source` answers its questions: from the server, or from within a report.

import { createAnswer } from "./answer.js";
import { badge, card, el, facts, fill, paragraphs, table } from "./dom.js";
import { createPlayer } from "./player.js";
import { createTrial } from "./trial.js";
import { createTrials } from "./trials.js";
import { createView } from "./views.js";

/** `actions` go in the header, and `extra` under the answer. */
export function createStudy(source, { actions, extra } = {}) {
  const page = {
    source,
    // Which state of the study, and under which objective, every part is to show.
    moment: {},
    openTrial: (number) => trial.open(number),
    markWinner: (number) => trials.markWinner(number),
  };
  const [answer, player, trials] = [createAnswer(page), createPlayer(page), createTrials(page)];
  const trial = createTrial(page, trials.focus);
  const views = new Map();

  const [heading, problems] = [el("div", { class: "heading" }), el("div")];
  const [bar, spent] = [el("progress", { "aria-label": "Budget spent" }), el("p", { class: "quiet" })];
  const links = ["Player", "Charts", "Trials", "Method"].map((to) => el("a", { href: `#${to.toLowerCase()}` }, to));
  const jumps = el("div", { class: "jumps" }, links);
  const progress = el("div", { class: "progress" }, bar, el("div", { class: "options" }, spent, jumps), problems);
  const grid = el("div", { class: "grid", id: "charts" });
  const [absent, method] = [el("div", { class: "absent" }), el("div")];
  const element = el(
    "div",
    { class: "study" },
    el("header", {}, heading, actions, progress),
    answer.element,
    player.element,
    grid,
    absent,
    trials.element,
    card("method", "Method", method),
    trial.element,
  );
  if (extra) answer.element.append(extra);

  /** Show what needs no model. An overview has `changes` only when the study has changed. */
  function show({ name, objective, status, changes }) {
    document.title = `${name} · bo-service`;
    const said = JSON.stringify([objective, status]);
    if (said !== heading.dataset.said) {
      heading.dataset.said = said;
      fill(heading, el("h1", {}, name), badge(status.state), el("p", { class: "objective" }, objective));
      [bar.value, spent.textContent] = [status.progress, status.spent];
      fill(problems, paragraphs(status.problems, "problem"));
    }
    if (!changes) return;
    trials.update(changes.table);
    if (JSON.stringify(changes.method) !== method.dataset.said) {
      method.dataset.said = JSON.stringify(changes.method);
      fill(method, table(["parameter", "values"], changes.method.space), facts(changes.method.facts));
    }
  }

  /** Bring the page up to a moment. The charts go one by one, and none waits for the player. */
  async function draw(moment) {
    page.moment = moment;
    const outlined = source.get("views", moment);
    const above = [answer.update(), player.update()];
    const outlines = await outlined;
    for (const outline of outlines) {
      if (!views.has(outline.kind)) {
        views.set(outline.kind, createView(page, outline));
        grid.append(views.get(outline.kind).element);
      }
      views.get(outline.kind).element.hidden = Boolean(outline.why_not);
    }
    const missing = outlines.filter((outline) => outline.why_not);
    const excuse = ({ title, why_not }) => el("p", {}, el("b", {}, title), ` is not shown. ${why_not}`);
    fill(absent, missing.length < outlines.length && missing.map(excuse));

    for (const outline of outlines) await views.get(outline.kind).update(outline, moment);
    await Promise.all(above);
  }

  return { element, show, draw, refreshTrial: trial.update };
}
