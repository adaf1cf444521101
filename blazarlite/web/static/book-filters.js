// The rows that say which hosts a reservation may use.

import { el, show } from "./dom.js";
import { labelled, numberInput, optionsOf } from "./fields.js";
import { COMPARISONS, SIZES, resource } from "./words.js";

const byValue = new Intl.Collator(undefined, { numeric: true }).compare;

/** What can be tested: each with its operators, and the control that gives a value. */
function subjectsOf({ properties, resources }) {
  const ofProperty = ({ property, values }) => ({
    key: property,
    label: property,
    operators: Object.keys(COMPARISONS).filter(
      (operator) => operator !== "has" || values.some((value) => value.includes(",")),
    ),
    control(operator) {
      const items = () => values.flatMap((value) => value.split(",").map((item) => item.trim()));
      const choices = [...new Set(operator === "has" ? items() : values)].sort(byValue);
      return el("select", {}, optionsOf(choices.map((value) => [value, value])));
    },
  });
  const ofResource = (name) => ({
    key: SIZES.includes(name) ? name.replace("disk_gb", "local_gb") : `resources.${name}`,
    label: `Host's ${resource(name).label.replace(/^(M|D)/, (first) => first.toLowerCase())}`,
    operators: [">=", "<=", "=="],
    control: () => numberInput(1, 0),
    parse: (text) => text * resource(name).scale,
  });
  const name = {
    key: "name",
    label: "Host's name",
    operators: ["==", "!="],
    control: () => el("input", { required: true }),
  };
  return [...properties.map(ofProperty), name, ...resources.map(ofResource)];
}

function filterRow(subjects, remove, host) {
  const key = el("select", {}, optionsOf(subjects.map(({ key, label }) => [key, label])));
  const operator = el("select");
  const valueLabel = el("label");
  const subject = () => subjects[key.selectedIndex];
  let value;

  function offerValues(kept) {
    value = subject().control(operator.value);
    if (kept) value.value = kept;
    if (value.selectedIndex === -1) value.selectedIndex = 0;
    show(valueLabel, el("span", {}, "Value"), value);
  }

  function offerOperators(kept) {
    show(operator, optionsOf(subject().operators.map((each) => [each, COMPARISONS[each]])));
    offerValues(kept);
  }

  if (host) key.value = "name";
  offerOperators(host);
  key.addEventListener("change", () => offerOperators());
  operator.addEventListener("change", () => offerValues(value.value));
  return {
    node: el(
      "div",
      { class: "filter", role: "group", "aria-label": "Filter" },
      labelled("Property", key),
      labelled("Test", operator),
      valueLabel,
      el("button", { type: "button", "aria-label": "Remove filter", onclick: remove }, "Remove"),
    ),
    focus: () => key.focus(),
    read: () => [operator.value, `$${key.value}`, (subject().parse ?? String)(value.value)],
  };
}

/** It starts with a row for `host`, if that is given. `read` gives the API's filter. */
export function hostFilters(fleet, host) {
  const subjects = subjectsOf(fleet);
  const rows = new Set();
  const adder = el("button", { type: "button", onclick: () => add().focus() }, "Add a filter");
  const footer = el("div", {}, adder);
  const node = el(
    "fieldset",
    { class: "stack" },
    el("legend", { class: "muted" }, "On any host that passes these filters"),
    footer,
  );

  function add(name) {
    const remove = () => {
      rows.delete(row);
      row.node.remove();
      adder.focus();
    };
    const row = filterRow(subjects, remove, name);
    rows.add(row);
    footer.before(row.node);
    return row;
  }

  if (host) add(host);
  return {
    node,
    read() {
      const terms = [...rows].map((row) => row.read());
      return terms.length > 1 ? ["and", ...terms] : terms[0];
    },
  };
}
