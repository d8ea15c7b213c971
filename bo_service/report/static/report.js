// A report answers the page's questions from what is packed inside it.

import { fill, loadScript } from "./dom.js";
import { createStudy } from "./study.js";

const key = (what, query) =>
  JSON.stringify([what, Object.entries(query).filter(([, value]) => value != null).sort()]);

function unpack(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

async function loadPlotly() {
  const script = await unpack(document.getElementById("plotly").textContent).blob();
  await loadScript(URL.createObjectURL(new Blob([script], { type: "text/javascript" })));
  return window.Plotly;
}

const entries = JSON.parse(document.getElementById("answers").textContent);
const answers = new Map(entries.map(([what, query, packed]) => [key(what, query), packed]));
let plotly = null;

const source = {
  plotly: () => (plotly ??= loadPlotly()),
  async get(what, query) {
    const packed = answers.get(key(what, query)) ?? answers.get(key(what, { ...query, columns: null }));
    const found = await unpack(packed).json();
    if (found.refused) throw new Error(found.refused);
    return found;
  },
};

const study = createStudy(source);
study.show(await source.get("overview", {}));
fill(document.querySelector("main"), study.element);
await study.draw({});
