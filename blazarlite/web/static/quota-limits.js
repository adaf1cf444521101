// A project's limits, and how much of each is used.

import { me } from "./api.js";
import { chipList, counted, el, empty } from "./dom.js";
import { fromApi } from "./time.js";
import {
  amounts,
  duration,
  figure,
  hourAmounts,
  hoursOf,
  inUsualOrder,
  resource,
} from "./words.js";

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });
const NO_USE = { leases: 0, concurrent: {}, peak: {}, budget_hours: {}, budget_credits: 0 };

function meter(label, name, used, most, note) {
  const text = `${figure(name, used)} of ${figure(name, most)}`;
  const state = used > most ? "over" : used >= most * 0.9 ? "nearly" : "";
  const warning =
    used > most ? "Over the limit" : used === most && (most ? "Used up" : "Not allowed");
  return el(
    "div",
    { class: `gauge ${state}` },
    el("div", { class: "heading" }, el("b", {}, label), el("span", {}, text)),
    el("meter", {
      max: most || 1,
      value: most ? used : 1,
      "aria-label": label,
      "aria-valuetext": text,
    }),
    el("small", { class: "muted" }, [warning, note].filter(Boolean).join(". ")),
  );
}

const group = (title, gauges) =>
  gauges.length > 0 && [el("h3", {}, title), el("div", { class: "gauges" }, gauges)];

function budgetTitle({ budget_period: period, budget_credits: credits }, { period_end: end }) {
  const what = credits === null ? "Hours" : "Budget";
  if (period === "total") return `${what} in all, used or booked`;
  return `${what} this ${period}, used or booked${end ? ` (renewed on ${DAY.format(fromApi(end))}, UTC)` : ""}`;
}

function gauges(limits, use) {
  const each = (most, draw) =>
    inUsualOrder(Object.keys(most)).map((name) => draw(name, most[name]));
  const leases =
    limits.max_leases === null
      ? []
      : [meter("Unfinished leases", "", use.leases, limits.max_leases)];
  const atOnce = each(limits.concurrent, (name, most) => {
    const held = `${figure(name, use.concurrent[name] ?? 0)} held now`;
    return meter(resource(name).label, name, use.peak[name] ?? 0, most, held);
  });
  const hours = each(limits.budget_hours, (name, most) => {
    const owed = hourAmounts({ [name]: use.owed_hours?.[name] });
    const note = owed && `Includes ${owed} of missing slots, which usage leaves out`;
    return meter(hoursOf(name), name, use.budget_hours[name] ?? 0, most, note);
  });
  const credits =
    limits.budget_credits === null ? [] : [meter("Credits", "", use.budget_credits, limits.budget_credits)];
  return [
    group("At once, at the busiest time from now on", [...atOnce, ...leases]),
    group(budgetTitle(limits, use), [...credits, ...hours]),
  ];
}

function timeLimits({ max_duration_hours: hours, max_advance_days: days, share = null }) {
  const chips = [
    share !== null && `A share of weight ${share}`,
    hours !== null && `A lease lasts ${duration(hours * 3600)} at most`,
    days !== null && `A lease starts within ${counted(days, "day")}`,
  ].filter(Boolean);
  return chips.length > 0 && chipList(chips);
}

function userLimits({ per_user: limits, use_by_user: uses, project_id: project }, isOpen) {
  const byUser = new Map(Object.entries(uses));
  const isOwn = project === me.project;
  const users = new Set([...(isOwn ? [me.user] : []), ...byUser.keys()]);
  const ofUser = (user, index) =>
    el(
      "details",
      { "data-user": user, open: isOpen.get(user) ?? index === 0 },
      el("summary", {}, user, isOwn && user === me.user && " (you)"),
      el("div", { class: "stack" }, gauges(limits, byUser.get(user) ?? NO_USE)),
    );
  const unused = gauges(limits, NO_USE);
  return [timeLimits(limits), users.size && unused.some(Boolean) ? [...users].map(ofUser) : unused];
}

function shareCard({ guaranteed: share, project_id: project }) {
  const part = share.fraction.toLocaleString(undefined, { style: "percent", maximumFractionDigits: 1 });
  const names = inUsualOrder(Object.keys(share.amounts));
  const shown = names.filter((name) => share.amounts[name] || share.peak[name] || share.preemptible[name]);
  const meters = shown.map((name) => {
    const borrowed = share.preemptible[name] ? `, and ${figure(name, share.preemptible[name])} preemptible` : "";
    const held = `${figure(name, share.held[name])} held now${borrowed}`;
    return meter(resource(name).label, name, share.peak[name], share.amounts[name], held);
  });
  const terms =
    `With a weight of ${share.weight}, it is guaranteed ${part} of the ready hosts that have no owners.` +
    " Beyond that a lease must be preemptible. What it has on hosts of its own does not count.";
  return card(`Share of ${project}`, [el("p", {}, terms), group("At the busiest time from now on", meters)]);
}

function card(title, content, buttons) {
  const actions = buttons && el("div", { class: "actions" }, buttons);
  const heading = el("div", { class: "heading" }, el("h2", {}, title), actions);
  return el("section", { class: "card stack", "aria-label": title }, heading, content);
}

function unlimited({ use, guaranteed }) {
  if (!use) return empty("The default sets no limits on a project as a whole.");
  const held = amounts(use.concurrent) || "nothing";
  return empty(`The project as a whole has no limits${guaranteed ? " but its share" : ""}. It holds ${held} now.`);
}

/** `isOpen` says by user whose limits the viewer has unfolded. `buttons` change the quota. */
export function limitCards(quota, isOpen, buttons) {
  const limits = [timeLimits(quota), gauges(quota, quota.use ?? NO_USE)]
    .flat(Infinity)
    .filter(Boolean);
  const notes = [
    quota.source === "_default" &&
      "These are the limits of every project that has none of its own.",
    me.isAdmin ? "What an admin books is exempt." : "An admin can raise them.",
  ];
  return [
    card(
      `Limits of ${quota.project_id}`,
      limits.length
        ? [limits, el("p", { class: "muted" }, notes.filter(Boolean).join(" "))]
        : unlimited(quota),
      buttons,
    ),
    quota.guaranteed && shareCard(quota),
    quota.per_user && card("Limits of each user", userLimits(quota, isOpen)),
  ];
}
