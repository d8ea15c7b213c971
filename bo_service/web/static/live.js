// A study's page, kept up with the store.

import { get, poll } from "./client.js";
import { createControls } from "./controls.js";
import { coalesced, fill, loadScript, sleep } from "./dom.js";
import { createObjective } from "./objective.js";
import { createStudy } from "./study.js";

// After drawing, the page rests this many times as long, which leaves the CPU to the workers.
const REST = 4;
const LONGEST_REST_MILLISECONDS = 30_000;

export function showStudy(main) {
  const name = new URLSearchParams(location.search).get("name") ?? "";
  let plotly = null;
  const source = {
    get: (what, query) => get(`/data/${what}`, { study: name, ...query }),
    // It has been fetched ahead. Running it takes longer than all the rest, so the first chart does.
    plotly: () => (plotly ??= loadScript("/static/plotly.js").then(() => window.Plotly)),
  };
  let objective = null;
  let seen = null;
  let wanted = null;
  let wake = () => {};

  const refresh = coalesced(async () => {
    const asked = objective;
    const found = await source.get("overview", { objective, seen: seen?.objective === asked ? seen.mark : null });
    if (seen && seen.uid !== found.uid) location.reload();
    study.show(found);
    controls.update(found);
    box.update(found.written);
    if (!seen) fill(main, study.element);
    seen = { uid: found.uid, mark: found.mark, objective: asked };
    study.refreshTrial();
    if (wanted?.at !== found.at || wanted.objective !== asked) {
      wanted = { at: found.at, objective: asked };
      draw();
    }
  });

  let tookBefore = 0;
  const draw = coalesced(async () => {
    if (!wanted) return;
    const start = performance.now();
    // After any failure, the next poll that is answered draws everything again.
    await study.draw(wanted).catch(() => (wanted = null));
    // The shorter of two, because one drawing pays for loading Plotly and another for torch.
    const took = performance.now() - start;
    const rest = Math.min(REST * took, REST * tookBefore, LONGEST_REST_MILLISECONDS);
    tookBefore = took;
    await Promise.race([sleep(rest), new Promise((resolve) => (wake = resolve))]);
  });

  async function rescore(another) {
    if (another) await source.get("overview", { objective: another, seen: seen.mark });
    objective = another;
    await refresh();
    wake();
  }

  const controls = createControls(name, refresh);
  const box = createObjective(rescore);
  const study = createStudy(source, { actions: controls.element, extra: box.element });
  poll(() =>
    refresh().catch((error) => {
      wanted = null;
      throw error;
    }),
  );
}
