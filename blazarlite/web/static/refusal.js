// Why the API said no, and what to do about it.

import { Refused, me } from "./api.js";
import { counted, el } from "./dom.js";
import { shown } from "./time.js";
import { amount, capitalised, figure, hoursOf, noun, plain } from "./words.js";

const STAGES = new Map([
  ["usable", "In service"],
  ["properties", "Matching the filters"],
  ["traits", "With the flavor's traits"],
  ["spread_by", "With the property to spread by"],
  ["pack_by", "With the property to pack by"],
  ["size", "Large enough"],
  ["owners", "Not another project's"],
  ["share", "Within the share"],
  ["hosts_touched", "Within the hosts touched"],
  ["quota", "Within the quota"],
  ["held", "Running this lease"],
  ["hosts", "Not taken"],
]);

/**
 * Runs `work`. A refusal is thrown on with the nodes that `attempt` shows, among them what `offer`
 * makes of its explanation.
 */
export async function explained(work, offer = () => null) {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Refused) error.nodes = refusal(error.document, offer);
    throw error;
  }
}

export const offerButton = (text, onclick) =>
  el("button", { type: "button", class: "primary", onclick }, text);

function refusal({ error_message: message, explanation, quota, zone }, offer) {
  const titled = (title, ...parts) => el("div", { class: "stack" }, el("h3", {}, title), parts);
  if (quota && zone) return titled(`Over the quota in ${zone}`, el("p", {}, overQuota(quota)));
  if (quota) {
    const href = `/ui/quota?${new URLSearchParams({ project: quota.project_id })}`;
    const link = el("a", { href }, "See the quota and its use");
    const whose = quota.user_id && quota.user_id !== me.user ? ` of ${quota.user_id}` : "";
    return titled(quota.limit === "share" ? "Beyond the share" : `Over the quota${whose}`, el("p", {}, overQuota(quota)), el("p", {}, link));
  }
  if (!explanation) return plain(message);
  const title = zone ? `No room in ${zone}` : "No room";
  return titled(title, el("p", {}, plain(message)), offer(explanation, zone), stages(explanation));
}

function stages({ stages }) {
  const untilNone = stages.filter((_, index) => stages[index - 1]?.hosts_left !== 0);
  const row = ({ stage, hosts_left: left }) =>
    el(
      "li",
      {},
      el(
        "span",
        {},
        STAGES.get(stage) ?? `With ${noun(stage)} to spare`,
      ),
      el("meter", { max: stages[0].hosts_left || 1, value: left, "aria-hidden": "true" }),
      el("b", {}, counted(left, "host")),
    );
  return el(
    "ol",
    { class: "stages", "aria-label": "Hosts left after each test" },
    untilNone.map(row),
  );
}

function overQuota(quota) {
  const { resource: name, allowed, requested, in_use: used } = quota;
  // Under Keystone, a project's id says nothing to its members.
  const project = quota.project_id === me.project ? "your project" : `project ${quota.project_id}`;
  const who = capitalised(quota.user_id ? `each user of ${project}` : project);
  const when = quota.start_date
    ? ` between ${shown(quota.start_date)} and ${shown(quota.end_date)}`
    : "";
  const asked = () => `This needs ${figure(name, requested)}, with ${figure(name, used)} booked`;
  const several = requested > 1 ? ` This adds ${requested}.` : "";
  switch (quota.limit) {
    case "max_leases":
      return `${who} may have ${counted(allowed, "unfinished lease")}, with ${used} booked already.${several}`;
    case "max_duration_hours":
      return `${who} may book ${counted(allowed, "hour")} at most. This lasts ${counted(requested, "hour")}.`;
    case "max_advance_days":
      return `${who} may book ${counted(allowed, "day")} ahead. This starts in ${counted(requested, "day")}.`;
    case "budget_credits":
      return `${who} has a budget of ${counted(allowed, "credit")}. ${asked()}${when}.`;
    case "share": {
      const otherWay = requested > allowed ? "ask for less" : "choose another time";
      return `${who} is guaranteed ${amount(name, allowed)}. ${asked()}${when}. Make the lease preemptible, or ${otherWay}.`;
    }
    case "concurrent":
      if (name === "hosts_touched") {
        return `${who} may have anything on ${counted(allowed, "host")} at once. This needs ${requested} more, with ${used} in use${when}.`;
      }
      return `${who} may hold ${amount(name, allowed)} at once. ${asked()}${when}.`;
    default:
      return `${who} has a budget of ${figure(name, allowed)} ${hoursOf(name)}. ${asked()}${when}.`;
  }
}
