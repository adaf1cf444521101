// The series that the list of leases is narrowed to, and deleting it.

import { call, get, mayChange } from "./api.js";
import { ask, askAgain } from "./confirm.js";
import { bulletList, counted, el } from "./dom.js";
import { mayHandOver, peopleFacts } from "./lease-sharing.js";
import { canGoOn, hasStarted } from "./lease-status.js";
import { askToShare, askToTransfer, seriesPath } from "./series-people.js";
import { shown } from "./time.js";
import { plain } from "./words.js";

/** Null once it is deleted. Those of its leases that had started outlast it. */
export async function loadSeries(id) {
  try {
    return (await get(seriesPath(id))).series;
  } catch (error) {
    if (error.document?.error_name === "NotFound") return null;
    throw error;
  }
}

const toCome = (series) =>
  series.leases
    .filter((lease) => !hasStarted(lease))
    .sort((one, other) => one.start_date.localeCompare(other.start_date));

function whatGoes(series) {
  const going = toCome(series);
  const [first, last] = [going[0], going.at(-1)].map((lease) => lease && shown(lease.start_date));
  const dates = going.length > 1 ? `from ${first} to ${last}` : `on ${first}`;
  const staying = series.leases.length - going.length;
  return el(
    "p",
    {},
    going.length
      ? `This deletes for good the ${counted(going.length, "lease")} still to come, ${dates}.`
      : "None of its leases is still to come, so none is deleted.",
    staying > 0 && ` It keeps the ${counted(staying, "lease")} already started.`,
  );
}

/** Resolves to whether the series is gone. */
export function askToDelete(series) {
  let seen = whatGoes(series);
  return ask({
    title: `Delete the whole series ${series.name}?`,
    body: seen,
    action: "Delete the series",
    danger: true,
    async run() {
      const present = await loadSeries(series.id);
      if (!present) return;
      if (!seen.isEqualNode(whatGoes(present))) {
        seen = whatGoes(present);
        const advice = "Nothing was deleted. Read it again, and then confirm or cancel.";
        return askAgain({ heading: "The series has changed", advice, body: seen });
      }
      await call("DELETE", seriesPath(series.id));
    },
  });
}

function skippedList(skipped) {
  const item = ({ start_date: start, reason }) => `${shown(start)}: ${plain(reason)}`;
  return el(
    "details",
    {},
    el("summary", {}, `${counted(skipped.length, "occurrence")} could not be booked`),
    bulletList(skipped.map(item)),
  );
}

/**
 * `series` is as `loadSeries` gives it. `remove` handles the click on Delete, and
 * `change(askFor, button)` that on another button.
 */
export function seriesCard(series, remove, change) {
  const back = el("a", { class: "button", href: "/ui/leases" }, "Show all leases");
  const actions = (action) => el("div", { class: "actions" }, back, action);
  const card = (title, action, ...parts) =>
    el(
      "section",
      { class: "card stack", "aria-label": "Series" },
      el("div", { class: "heading" }, el("h2", {}, title), actions(action)),
      parts,
    );
  if (!series) {
    const words = "It was deleted, or never existed. Leases that had started outlast their series.";
    return card("No such series", null, el("p", {}, words));
  }
  const [next, ...others] = toCome(series);
  const coming = next
    ? `${others.length + 1} still to come, the next on ${shown(next.start_date)}`
    : "none still to come";
  const button = (text, askFor) =>
    el("button", { "data-key": text, onclick: ({ target }) => change(askFor, target) }, text);
  const isShareable = mayHandOver(series) && series.leases.some(canGoOn);
  return card(
    `The series ${series.name}`,
    [
      isShareable && [
        button("Share or add a note", askToShare),
        button("Transfer the series", askToTransfer),
      ],
      mayChange(series) && el("button", { class: "danger", onclick: remove }, "Delete the series"),
    ],
    el("p", {}, `It has ${counted(series.leases.length, "lease")}, ${coming}.`),
    el("dl", { class: "facts" }, peopleFacts(series)),
    series.skipped.length > 0 && skippedList(series.skipped),
  );
}
