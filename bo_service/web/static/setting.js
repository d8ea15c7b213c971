// One of an agent's settings, from its JSON schema: left at its default, fixed, or tuned.

import { el, fill, labelled, select } from "./dom.js";
import { rangeAround } from "./range.js";

const written = (value) => (Array.isArray(value) ? `[${value.join(", ")}]` : `${value ?? ""}`);

export function createSetting(name, schema, { range, fixed }) {
  const own = schema.anyOf?.find(({ type }) => type !== "null" && type !== "object") ?? schema;
  const numeric = own.type === "number" || own.type === "integer";
  const listed = own.enum ?? (own.type === "boolean" ? [true, false] : null);
  const given = fixed ?? schema.default;
  let usual = schema.default;

  const input = (label, value) =>
    el("input", { value, "aria-label": `${name}: ${label}`, placeholder: label, spellcheck: "false" });
  const tick = (text, checked) => el("label", {}, el("input", { type: "checkbox", checked }), text);
  const ticked = (box) => box.firstChild.checked;
  const value = listed ? select(listed, given, () => {}) : input("value", written(given));
  const [low, high] = [input("low", range?.low), input("high", range?.high)];
  const also = input("extra points, such as 0", range?.also?.join(", "));
  const log = tick("log", Boolean(range?.log));
  const boxes = listed?.map((choice) => tick(`${choice}`, true));
  const choices = input("choices, with commas");
  const tuned = numeric && !listed ? [low, "to", high, log, labelled("also", also)] : (boxes ?? choices);
  const shown = { default: el("span", { class: "quiet" }, written(usual)), fixed: value, ...(schema.tunable && { tuned }) };

  const inputs = el("div", { class: "options" });
  const first = range ? "tuned" : fixed != null ? "fixed" : "default";
  const mode = select(Object.keys(shown), first, choose);
  [mode.ariaLabel, value.ariaLabel] = [name, `${name}: value`];
  fill(inputs, shown[first]);
  const about = el("div", {}, el("code", {}, name), el("p", { class: "quiet" }, schema.description));

  // What the user has typed, or the starter has given, is never overwritten.
  let [ownValue, ownRange, before] = [fixed != null, Boolean(range), first];
  value.addEventListener("input", () => (ownValue = true));
  for (const field of [low, high, log]) field.addEventListener("input", () => (ownRange = true));

  function choose(chosen) {
    if (chosen === "fixed" && !ownValue) value.value = written(usual);
    if (chosen === "tuned" && numeric && !listed && !ownRange) {
      const typed = before === "fixed" ? Number.parseFloat(value.value) : NaN;
      const around = rangeAround(Number.isFinite(typed) ? typed : usual, own);
      [low.value, high.value, log.firstChild.checked] = [around.low, around.high, around.log];
    }
    before = chosen;
    fill(inputs, shown[chosen]);
  }

  function showDefault(applying) {
    usual = applying;
    shown.default.textContent = written(usual);
  }

  /** Text that is no number is written as text, for the server to refuse in its own words. */
  function toml(typed) {
    const text = typed.trim();
    if (own.type === "boolean" || own.type === "array") return text;
    return JSON.stringify(numeric && text && Number.isFinite(Number(text)) ? Number(text) : text);
  }

  function space() {
    if (listed) return [`choices = [${boxes.filter(ticked).map((box) => toml(box.textContent)).join(", ")}]`];
    if (!numeric) return [`choices = [${choices.value.split(",").map(toml).join(", ")}]`];
    const whole = own.type === "integer" && 'type = "int"';
    const points = also.value.trim() && `also = [${also.value.split(",").map(toml).join(", ")}]`;
    const bound = (end, field) => field.value.trim() && `${end} = ${toml(field.value)}`;
    return [bound("low", low), bound("high", high), ticked(log) && "log = true", whole, points];
  }

  function lines(table) {
    if (table === "settings") return mode.value === "fixed" ? [`${name} = ${toml(value.value)}`] : [];
    return mode.value === "tuned" ? [`${name} = { ${space().filter(Boolean).join(", ")} }`] : [];
  }

  const fits = (other) => JSON.stringify(other) === JSON.stringify(schema);
  const element = el("div", { class: "setting" }, about, mode, inputs);
  return { name, element, lines, fits, showDefault, isSet: () => mode.value !== "default" };
}
