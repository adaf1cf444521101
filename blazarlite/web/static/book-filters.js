// The rows that say which hosts a reservation may use.

import { el, show } from "./dom.js";
import { choiceOf, labelled, numberInput, optionsOf } from "./fields.js";
import { naturally } from "./host-search.js";
import { COMPARISONS, SIZES, resource } from "./words.js";

/** What can be tested: each with its operators, and the control that gives a value. */
function subjectsOf({ properties, resources }, givenKeys) {
  const ofProperty = ({ property, values }) => ({
    key: property,
    label: property,
    operators: Object.keys(COMPARISONS).filter(
      (operator) => operator !== "has" || values.some((value) => value.includes(",")),
    ),
    control(operator, given) {
      const items = () => values.flatMap((value) => value.split(",").map((item) => item.trim()));
      const choices = [...new Set(operator === "has" ? items() : values)].sort(naturally);
      return choiceOf(choices, given);
    },
  });
  const ofResource = (name) => ({
    key: SIZES.includes(name) ? name.replace("disk_gb", "local_gb") : `resources.${name}`,
    label: `Host's ${resource(name).label.replace(/^(M|D)/, (first) => first.toLowerCase())}`,
    operators: [">=", "<=", "=="],
    control: () => numberInput(1, 0),
    parse: (text) => text * resource(name).scale,
    format: (count) => String(count / resource(name).scale),
  });
  const typed = (key, label = key) => ({
    key,
    label,
    operators: ["==", "!="],
    control: () => el("input", { required: true }),
    parse: (text) => text.trim(),
  });
  const known = [
    ...properties.map(ofProperty),
    typed("name", "Host's name"),
    ...resources.map(ofResource),
  ];
  // The address may name a property whose values this role is not shown.
  const others = new Set(givenKeys.filter((given) => !known.some(({ key }) => key === given)));
  return [...known, ...[...others].map((key) => typed(key))];
}

function filterRow(subjects, remove, [givenKey, givenValue] = []) {
  const key = el("select", {}, optionsOf(subjects.map(({ key, label }) => [key, label])));
  const operator = el("select");
  const valueLabel = el("label");
  const subject = () => subjects[key.selectedIndex];
  let value;

  function offerValues(kept) {
    value = subject().control(operator.value, key.value === givenKey ? givenValue : null);
    if (kept) value.value = kept;
    if (value.selectedIndex === -1) value.selectedIndex = 0;
    show(valueLabel, el("span", {}, "Value"), value);
  }

  function offerOperators() {
    show(operator, optionsOf(subject().operators.map((symbol) => [symbol, COMPARISONS[symbol]])));
  }

  if (givenKey) key.value = givenKey;
  offerOperators();
  if (givenKey) operator.value = "==";
  offerValues(givenKey && (subject().format ?? String)(givenValue));
  key.addEventListener("change", () => {
    offerOperators();
    offerValues();
  });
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

/** It starts with a row for each key and value of `where`. `read` gives the API's conditions. */
export function hostFilters(fleet, where) {
  const subjects = subjectsOf(
    fleet,
    where.map(([key]) => key),
  );
  const rows = new Set();
  const adder = el("button", { type: "button", onclick: () => add().focus() }, "Add a filter");
  const footer = el("div", {}, adder);
  const node = el(
    "fieldset",
    { class: "stack" },
    el("legend", { class: "muted" }, "On any host that passes these filters"),
    footer,
  );

  function add(given) {
    const remove = () => {
      rows.delete(row);
      row.node.remove();
      adder.focus();
    };
    const row = filterRow(subjects, remove, given);
    rows.add(row);
    footer.before(row.node);
    return row;
  }

  where.forEach(add);
  return { node, read: () => [...rows].map((row) => row.read()) };
}
