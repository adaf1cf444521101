// The dialogs that change a lease. Each resolves to whether it did.

import { call } from "./api.js";
import { ask } from "./confirm.js";
import { el } from "./dom.js";
import { countFields, labelled, sizeFields, timeField } from "./fields.js";
import { fleetResources } from "./fleet.js";
import { hasStarted, isOver } from "./lease-status.js";
import { explained, offerButton } from "./refusal.js";
import { fromApi, later, secondsBetween, shown, shownExactly, toApi, zone } from "./time.js";
import { described, duration, isWhole } from "./words.js";

const change = (lease, body, offer) =>
  explained(() => call("PUT", `/leases/${lease.id}`, { body }), offer);

/** A time to type, and a button that sends the dialog with another. */
function timeQuestion(label, date) {
  const input = el("input", { type: "datetime-local", required: true, autofocus: true });
  const field = timeField(input);
  field.set(date);
  return {
    ...field,
    node: labelled(`${label} (${zone})`, input),
    offer: (words, offered) =>
      offerButton(`${words} ${shownExactly(offered)}`, () => {
        field.set(offered);
        input.focus();
        input.form.requestSubmit();
      }),
  };
}

export function extend(lease) {
  const end = fromApi(lease.end_date);
  const time = timeQuestion("New end", later(end, 3600));
  const shortcut = (seconds) => {
    const onclick = () => time.set(later(end, seconds));
    return el("button", { type: "button", onclick }, `+ ${duration(seconds)}`);
  };
  const offer = ({ latest_end: latest }) =>
    latest && fromApi(latest) > end ? time.offer("Extend to", fromApi(latest)) : null;
  return ask({
    title: "Extend the lease",
    body: [
      el("p", {}, `It now ends on ${shown(end)}. An earlier end shortens it.`),
      el(
        "div",
        { class: "row" },
        time.node,
        [1, 4, 24, 168].map((hours) => shortcut(hours * 3600)),
      ),
    ],
    action: "Change the end",
    run: () => change(lease, { end_date: toApi(time.get()) }, offer),
  });
}

export function reschedule(lease) {
  const start = fromApi(lease.start_date);
  const seconds = secondsBetween(start, fromApi(lease.end_date));
  const time = timeQuestion("New start", start);
  const offer = ({ earliest_start: earliest }) =>
    earliest && time.offer("Start on", fromApi(earliest));
  return ask({
    title: "Reschedule the lease",
    body: [
      el("p", {}, `It will still last ${duration(seconds)}.`),
      el("div", { class: "row" }, time.node),
    ],
    action: "Change the start",
    run: () => change(lease, { start_date: toApi(time.get()), duration_seconds: seconds }, offer),
  });
}

export async function resize(lease) {
  const isPending = !hasStarted(lease);
  const resources = isPending ? await fleetResources() : [];
  const parts = lease.reservations.map((reservation, index) => {
    const groups = [countFields(reservation)];
    const hasOwnSize = !isWhole(reservation) && !reservation.source_flavor_id;
    if (isPending && hasOwnSize) groups.push(sizeFields(reservation, resources));
    const legend = el("legend", {}, `Reservation ${index + 1}, now ${described(reservation)}`);
    const fields = el(
      "div",
      { class: "fields" },
      groups.map(({ nodes }) => nodes),
    );
    return {
      node: el("fieldset", {}, legend, fields),
      read: () => Object.assign({ id: reservation.id }, ...groups.map(({ read }) => read())),
    };
  });
  parts[0].node.querySelector("input").autofocus = true;
  const note = isPending
    ? "Sizes are those of one instance."
    : "A running lease can only grow in number.";
  return ask({
    title: "Resize the lease",
    body: [el("p", {}, note), parts.map(({ node }) => node)],
    action: "Resize",
    run: () => change(lease, { reservations: parts.map(({ read }) => read()) }),
  });
}

export function rename(lease) {
  const name = el("input", { value: lease.name, required: true, autofocus: true });
  name.select();
  return ask({
    title: "Rename the lease",
    body: labelled("Name", name),
    action: "Rename",
    run: () => change(lease, { name: name.value }),
  });
}

export const end = (lease) =>
  ask({
    title: "End the lease now?",
    body: el(
      "p",
      {},
      "The hosts of ",
      el("b", {}, lease.name),
      " are released at once, with whatever runs on them. It stays in the list.",
    ),
    action: "End now",
    danger: true,
    run: () => change(lease, { end_date: "now" }),
  });

export function remove(lease) {
  const isRunning = hasStarted(lease) && !isOver(lease);
  return ask({
    title: "Delete the lease?",
    body: el(
      "p",
      {},
      el("b", {}, lease.name),
      " and its history will be gone for good.",
      isRunning && " Its hosts are released at once, with whatever runs on them.",
    ),
    action: "Delete",
    danger: true,
    run: () => explained(() => call("DELETE", `/leases/${lease.id}`)),
  });
}
