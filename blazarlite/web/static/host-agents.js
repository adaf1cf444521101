// Letting machines join with an agent, showing how a host's agent does, and detaching it.

import { accountCard, askToMake, revoke, rowButton, shortId } from "./account-card.js";
import { call } from "./api.js";
import { ask } from "./confirm.js";
import { copyable } from "./copyable.js";
import { badge, bulletList, counted, el, table } from "./dom.js";
import { labelled, numberInput, optionsOf } from "./fields.js";
import { shown } from "./time.js";

const LIFETIMES = [
  [3600, "1 hour"],
  [86_400, "1 day"],
  [604_800, "1 week"],
];
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

/** The card of the enrollments that can still be used, which shows only while there are some. */
export function enrollmentsCard(refresh) {
  const card = accountCard("Machines that may join", refresh);
  card.node.hidden = true;

  async function enroll() {
    const made = await askToEnroll();
    if (!made) return;
    card.node.hidden = false;
    card.showSecret(made.id, commandOf(made));
  }

  const row = (enrollment) => [
    el("code", { title: enrollment.id }, shortId(enrollment)),
    enrollment.hosts,
    shown(enrollment.expires_at),
    rowButton(
      "Revoke",
      shortId(enrollment),
      enrollment.id,
      card.act(() => askToRevoke(enrollment)),
    ),
  ];

  function draw(enrollments) {
    card.keepSecretAmong(enrollments);
    card.node.hidden = !enrollments.length;
    const headings = ["Enrollment", "Hosts left", "Expires", ""];
    card.draw([], enrollments.length > 0 && table("Enrollments", headings, enrollments.map(row)));
  }
  return { node: card.node, draw, enroll };
}

function askToEnroll() {
  const hosts = numberInput(1, 1, { autofocus: true });
  const lifetime = el("select", {}, optionsOf(LIFETIMES));
  const url = el("input", {
    type: "url",
    // What works from this browser is a better guess than the server's own.
    value: !LOOPBACK.test(location.hostname) && location.origin,
    placeholder: "The server’s own guess",
  });
  const body = [
    el(
      "p",
      {},
      "You get one command to run on each machine. It installs the agent, which reports the machine’s" +
        " size and gives each lease exactly its GPUs. A host of the same name is adopted.",
    ),
    el("div", { class: "fields" }, labelled("Machines", hosts), labelled("Good for", lifetime)),
    labelled("Where they reach this server", url),
  ];
  async function make() {
    const asked = { hosts: +hosts.value, duration_seconds: +lifetime.value, url: url.value || undefined };
    return (await call("POST", "/enrollments", { body: asked })).enrollment;
  }
  return askToMake("command", { title: "Enroll machines", body, make });
}

const commandOf = ({ hosts, url, command, join, warning }) => [
  el("h3", {}, `${counted(hosts, "machine")} can join ${url}. Keep the command secret: it is shown only this once.`),
  warning && el("p", { class: "warning" }, warning),
  copyable("Run this on each", command),
  el("p", {}, "Add ", el("code", {}, "--observe"), " to only report, and change nothing there."),
  el(
    "details",
    {},
    el("summary", {}, "Where blazarlite is installed"),
    copyable("This does the same", `sudo blazarlite agent install ${join}`),
  ),
];

const askToRevoke = (enrollment) =>
  ask({
    title: `Revoke the enrollment ${shortId(enrollment)}?`,
    body: el("p", {}, "Its command stops working. The hosts that have joined stay."),
    action: "Revoke it",
    danger: true,
    run: () => revoke(`/enrollments/${enrollment.id}`),
  }).then(() => false);

function stateOf({ silent, observes, enforcing }) {
  if (silent) return badge("error", "silent");
  if (observes) return badge("pending", "observing");
  return enforcing ? badge("active", "enforcing") : badge("error", "cannot enforce");
}

/** The cell of a host's agent. `detachButton` is made only if it has one. */
export function agentCell({ blazarlite: { agent } }, detachButton) {
  if (!agent) return null;
  const { version, last_seen: seen, problems } = agent;
  return [
    el("div", { class: "row" }, stateOf(agent), detachButton()),
    el("div", { class: "muted" }, `Version ${version}, last seen ${shown(seen)}`),
    problems.length > 0 &&
      el(
        "details",
        {},
        el("summary", {}, counted(problems.length, "problem")),
        bulletList(problems),
      ),
  ];
}

export async function detach(host) {
  const isDone = await ask({
    title: `Detach the agent of ${host.name}?`,
    body: [
      el("p", {}, "Its credential is revoked, and another agent can join for this host. Nothing is stopped on the machine."),
      el("p", {}, "The host can still be booked, but until then no agent carries its leases out."),
    ],
    action: "Detach the agent",
    danger: true,
    run: () => revoke(`/os-hosts/${host.id}/agent`),
  });
  return isDone && `${host.name} has no agent now.`;
}
