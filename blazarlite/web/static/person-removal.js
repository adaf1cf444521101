// Removing someone who leaves, after a preview of what they have.

import { userPath } from "./accounts.js";
import { call, get } from "./api.js";
import { ask, askAgain } from "./confirm.js";
import { bulletList, counted, el } from "./dom.js";
import { choiceOf, labelled } from "./fields.js";
import { grouped } from "./grouping.js";
import { naturally } from "./host-search.js";
import { leaseList } from "./lease-list.js";
import { UNSTARTED } from "./lease-status.js";
import { some } from "./words.js";

const remove = async (id, query) => (await call("DELETE", userPath(id), { query })).removal;

const joined = (parts) => new Intl.ListFormat("en-GB").format(parts.filter(Boolean));
const ifAny = (count, noun) => count > 0 && counted(count, noun);

/** A lease that has started or been extended since the preview has more to lose. */
const stakesOf = ({ id, status, end_date: end }) => `${id} ${status} ${end}`;

function losses({ projects, tokens, feeds, ssh_keys: keys, shared_leases: shared }) {
  const secrets = joined([ifAny(tokens, "token"), ifAny(feeds, "calendar feed"), ifAny(keys, "SSH key")]);
  const lines = [
    "They are disabled and signed out.",
    projects.length > 0 && `They leave ${some(projects)}.`,
    secrets && `They lose ${secrets}.`,
    shared.length > 0 && `They lose access to the leases of others: ${some(shared.map(({ name }) => name))}.`,
  ];
  return bulletList(lines);
}

/** Those who may own all of these leases. */
async function heirsOf({ user_id: id, leases, series }) {
  const projects = [...new Set([...leases, ...series].map((booked) => booked.project_id))];
  const { users } = await get("/users", { project_id: projects[0] });
  const mayBook = (user) => projects.every((name) => ["member", "admin"].includes(user.projects[name]));
  const heirs = users.filter((user) => user.id !== id && !user.disabled && mayBook(user));
  return heirs.map((user) => user.id).sort(naturally);
}

/** `chosen` is what an earlier form of this dialog has read. */
async function formFor(removal, chosen = {}) {
  const { leases, series } = removal;
  if (!leases.length) return { body: [losses(removal), el("p", {}, "They have no unfinished lease.")], read: () => ({}) };

  const heirs = await heirsOf(removal);
  const heir = choiceOf(heirs, heirs.includes(chosen.to) && chosen.to, "Choose someone");
  const pending = leases.filter(({ status }) => UNSTARTED.includes(status)).length;
  const ends = [
    leases.length > pending && `${counted(leases.length - pending, "running lease")} will end now, with whatever runs there.`,
    pending > 0 && `${counted(pending, "future lease")} will be deleted.`,
  ];
  const choices = {
    transfer: ["Transfer them", heirs.length ? "They go on under a new owner, within that user's quota." : "Nobody else may book in all of their projects."],
    keep: ["Keep them", "They go on under this user's name, and hold their hosts until they end."],
    end: ["End them", ends.filter(Boolean).join(" ")],
  };
  const radios = [];
  const choice = ([value, [title, text]]) => {
    const disabled = value === "transfer" && !heirs.length;
    const checked = !disabled && value === chosen.leases;
    radios.push(el("input", { type: "radio", name: "leases", required: true, value, checked, disabled }));
    return el("label", {}, radios.at(-1), el("span", {}, el("b", {}, title), ". ", text));
  };
  const owner = labelled("New owner", heir);
  const action = () => radios.find((radio) => radio.checked)?.value;
  const onchange = () => (owner.hidden = !(heir.required = action() === "transfer"));
  const legend = el("legend", {}, `What becomes of their ${counted(leases.length, "unfinished lease")}?`);
  const body = [
    losses(removal),
    leaseList(leases),
    series.length > 0 && el("p", {}, `Your choice also applies to their series: ${some(series.map(({ name }) => name))}.`),
    el("fieldset", { class: "fates", onchange }, legend, Object.entries(choices).map(choice)),
    owner,
  ];
  onchange();
  return { body, read: () => ({ leases: action(), to: heir.required ? heir.value : null }) };
}

function report({ user_id: id, to, leases }) {
  const fates = { ended: "ended", deleted: "deleted", kept: "kept", transferred: `transferred to ${to}` };
  const byOutcome = [...grouped(leases, ({ outcome }) => outcome)];
  const parts = byOutcome.map(([outcome, { length }]) => `${counted(length, "lease")} ${fates[outcome]}`);
  return `${id} is removed${parts.length ? `, with ${joined(parts)}` : ""}.`;
}

/** Resolves to a report, or to false. */
export async function removeUser(id) {
  const preview = () => remove(id, { leases: "keep", dry_run: true });
  let seen = await preview();
  let form = await formFor(seen);
  let result;

  async function run({ mayHaveWorked }) {
    const chosen = form.read();
    const present = await preview();
    const known = new Set(seen.leases.map(stakesOf));
    const unseen = present.leases.filter((lease) => !known.has(stakesOf(lease)));
    if (!unseen.length) {
      const removal = await remove(id, chosen);
      // After a lost answer, this one tells only of what was left to do.
      result = mayHaveWorked ? `${id} is removed.` : report(removal);
      return;
    }
    [seen, form] = [present, await formFor(present, chosen)];
    return askAgain({
      heading: "Their leases have changed meanwhile, so nothing was done",
      lines: [`New, started or changed: ${some(unseen.map(({ name }) => name))}`],
      advice: "Below is a new preview. Confirm again if you still want this.",
      body: form.body,
    });
  }

  return (await ask({ title: `Remove ${id}?`, body: form.body, action: "Remove the user", danger: true, run })) && result;
}
