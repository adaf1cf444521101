// The controls that narrow the hosts down.

import { get } from "./api.js";
import { WHERE, readState } from "./calendar-state.js";
import { byId, el, show } from "./dom.js";

const TYPING_MS = 250;

const [name, holding, property, value] = ["name", "holding", "property", "value"].map(byId);
/** The values of each property, once they have been asked for. */
let known;
let change;
let typing;

export function onFilter(go) {
  change = (changes, options) => go({ ...changes, page: null }, options);
  byId("filters").onsubmit = (event) => event.preventDefault();
  name.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      typing = null;
      change({ name: name.value || null }, { replace: true });
    }, TYPING_MS);
  };
  holding.onchange = () => change({ holding: holding.value || null });
  property.onchange = showValues;
  value.onchange = () =>
    change({ [WHERE + property.value]: value.selectedIndex ? value.value : null });
}

export function showFilters(state) {
  if (!typing) name.value = state.name;
  holding.value = state.holding;
  const chips = state.where.map(([key, wanted]) => {
    const text = `${key} = ${wanted}`;
    const onclick = () => {
      change({ [WHERE + key]: null });
      property.focus();
    };
    return el("button", { type: "button", "aria-label": `Remove ${text}`, onclick }, `${text} ✕`);
  });
  show(byId("chips"), chips);
  if (known) showValues();
}

export function clearFilters() {
  const keys = readState().where.map(([key]) => WHERE + key);
  change(Object.fromEntries(["name", "holding", ...keys].map((key) => [key, null])));
  name.focus();
}

export async function loadProperties() {
  if (known) return;
  const reply = await get("/os-hosts/properties", { detail: true, all: true });
  known = new Map(reply.resource_properties.map((each) => [each.property, each.values]));
  const choices = [...known.keys()].map((key) => el("option", { value: key }, key));
  show(property, known.size ? choices : el("option", {}, "None"));
  property.disabled = value.disabled = !known.size;
  const first = readState().where.find(([key]) => known.has(key));
  if (first) [property.value] = first;
  showValues();
}

function showValues() {
  const values = known.get(property.value) ?? [];
  show(value, ["Any", ...values].map((text) => el("option", { value: text }, text)));
  value.selectedIndex = 1 + values.indexOf(new Map(readState().where).get(property.value));
}
