// Hosts that a lease has lost, where its work is kept, and the owner's choice about each.

import { call } from "./api.js";
import { badge, bulletList, counted, el } from "./dom.js";
import { explained } from "./refusal.js";
import { isWhole, outOfService, some } from "./words.js";

const keptOn = (lease, id) =>
  lease.reservations.flatMap(({ kept_hosts: kept }) => kept ?? []).find((host) => host.id === id);

const WHY =
  "These hosts failed, lost a device, or only looked down. Your work may still run there, so nothing was deleted." +
  " It is kept until the lease ends, or until you choose.";
const CHOICES =
  "Going back to a host, once it is up, frees its replacement. Giving it up frees the host itself." +
  " The work on the one that is freed is lost, so first copy what you need.";

/** `act` is given the action that is chosen, and its button. Without it, none is offered. */
export const keptPanel = (reservation, act) =>
  el(
    "div",
    { class: "warning kept stack" },
    el("h3", {}, "Work kept on lost hosts"),
    el("p", {}, WHY),
    el("p", {}, CHOICES),
    reservation.kept_hosts.map((host) => keptRow(reservation, host, act)),
  );

function keptRow(reservation, host, act) {
  const choice = (label, action) => {
    const onclick = ({ currentTarget }) => act(action(host), currentTarget);
    return el("button", { onclick, "data-key": `${label} ${host.id}` }, `${label} ${host.name}`);
  };
  return el(
    "div",
    { class: "heading", role: "group", "aria-label": `Work kept on ${host.name}` },
    el(
      "div",
      { class: "badges" },
      el("b", {}, host.name),
      host.failed
        ? badge("failed", host.failed_devices ? outOfService(host.failed_devices) : "Down")
        : badge("ready", "Up again"),
      !isWhole(reservation) && el("span", {}, counted(host.slots, "instance")),
      Object.values(host.addresses ?? {}).map((address) => el("code", {}, address)),
    ),
    act &&
      el(
        "div",
        { class: "actions" },
        !host.failed && choice("Go back to", goBack),
        choice("Give up", giveUp),
      ),
  );
}

const goBack = ({ id, name }) => ({
  title: `Go back to ${name}?`,
  // "Go back" would pass for the button that cancels.
  action: "Release and return",
  done: () => `The lease is back on ${name}.`,
  danger: true,
  isOffered: (lease) => keptOn(lease, id)?.failed === false,
  form: (lease) => confirmation(lease, `/kept/${id}/go-back`, `Your work on ${name} goes on.`),
});

const giveUp = ({ id, name }) => ({
  title: `Give up ${name}?`,
  action: "Release it",
  done: () => `The lease has given up ${name}.`,
  danger: true,
  isOffered: (lease) => Boolean(keptOn(lease, id)),
  form: (lease) => {
    const state = keptOn(lease, id).failed ? "still down" : "up again, so you could go back instead";
    return confirmation(lease, `/kept/${id}/give-up`, `${name} is ${state}.`);
  },
});

/** A dry run tells what the choice releases, for all of the lease's reservations. */
async function confirmation(lease, part, closing) {
  const dryRun = () => call("POST", `/leases/${lease.id}${part}`, { query: { dry_run: true } });
  const { lease: after } = await explained(dryRun);
  const released = lease.reservations.flatMap((old, index) => lost(old, after.reservations[index]));
  const left = after.reservations.flatMap(({ hosts }) => hosts.map(({ name }) => name));
  return {
    body: [
      released.length
        ? [
            el("p", {}, "This is released, and whatever runs there is ", el("b", {}, "deleted"), ":"),
            bulletList(released),
          ]
        : el("p", {}, "Nothing is released."),
      el("p", {}, `${closing} The lease will have ${left.length ? some(left) : "no host"}.`),
    ],
    stakes: JSON.stringify([released, left, closing]),
    request: () => ({ method: "POST", part }),
  };
}

/** A line for each host on which a reservation has fewer slots afterwards, kept or not. */
function lost(before, after) {
  const places = ({ hosts, kept_hosts: kept }) => [...hosts, ...kept];
  const slotsOn = (reservation, name) =>
    places(reservation).reduce((sum, host) => sum + (host.name === name ? host.slots : 0), 0);
  return [...new Set(places(before).map(({ name }) => name))].flatMap((name) => {
    const count = slotsOn(before, name) - slotsOn(after, name);
    if (count <= 0) return [];
    return isWhole(before) ? `The whole host ${name}` : `${counted(count, "instance")} on ${name}`;
  });
}
