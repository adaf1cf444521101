// Changing a lease from a dialog, without overwriting a change that the user has not seen.

import { call, mayChange, readVersioned, send, untilCurrent, withVersion } from "./api.js";
import { ask, askAgain } from "./confirm.js";
import { costPreview, credits } from "./credits.js";
import { el } from "./dom.js";
import { changeWords } from "./lease-history.js";
import { statusName } from "./lease-status.js";
import { explained } from "./refusal.js";
import { some } from "./words.js";

/** The fields of a reservation that change by themselves. All others are somebody's choice. */
const STATE = new Set([
  "status",
  "missing_resources",
  "resources_changed",
  "aggregate_id",
  "server_group_id",
  "hosts",
  "kept_hosts",
  "updated_at",
]);

/** The request of a form that edits the lease. */
export function changing(isEdited, body) {
  if (!isEdited) throw new Error("That is what the lease has already. Change it, or cancel.");
  return { method: "PUT", body };
}

/**
 * Opens an action's dialog on the lease as the user has `seen` it. Resolves to the `lease` and
 * `version` that result, with the lease just `before`, or to false if nothing was done.
 *
 * An action has what `ask` needs, `isOffered(lease)`, and `form(lease)`, which gives:
 * - `body`, and `request()` for the `method`, `body` and `part` of the path to send. If that has a
 *   `warning` too, as for `askAgain`, it is sent only once it has been confirmed again;
 * - `offer`, optionally, as for `explained`;
 * - `stakes`, optionally: what it says will be destroyed. Other stakes are confirmed anew.
 */
export async function askAbout(action, path, seen) {
  let form = await action.form(seen.lease);
  let content = withCost(form, path, seen.lease);
  let defaults = valuesIn(content);
  let warnedOf = null;
  let result;

  async function run({ mayHaveWorked }) {
    const { method, part = "", body, warning } = await form.request();
    if (warning && warnedOf !== JSON.stringify(warning)) {
      warnedOf = JSON.stringify(warning);
      content.addEventListener("input", () => (warnedOf = null), { once: true });
      return askAgain({ ...warning, body: content, isAboutFields: true });
    }

    async function attempt() {
      const options = { body, headers: { "If-Match": seen.version } };
      try {
        const response = await explained(() => send(method, path + part, options), form.offer);
        result = { ...seen, ...(await withVersion(response)), before: seen.lease };
      } catch (error) {
        const name = error.document?.error_name;
        // A lease that has changed hands is refused before its version is looked at.
        const question = name === "Forbidden" && (await catchUp(mayHaveWorked));
        if (question) return question;
        if (!(name === "NotFound" && method === "DELETE" && mayHaveWorked)) throw error;
        result = seen;
      }
    }

    return untilCurrent("The lease", attempt, () => catchUp(mayHaveWorked));
  }

  /** Moves on to the lease's present version. Gives a new question if the user must see that. */
  async function catchUp(mayHaveWorked) {
    const present = await readVersioned(path);
    const old = seen.lease;
    const changes = changedTerms(old, present.lease);
    const isOffered = mayChange(present.lease) && action.isOffered(present.lease);
    const next = isOffered && (await action.form(present.lease));
    seen = present;
    if (next && !changes.length && (!next.stakes || next.stakes === form.stakes)) return null;

    const typed = valuesIn(content);
    form = next;
    warnedOf = null;
    content = next ? withCost(next, path, present.lease) : el("div", { class: "stack" });
    defaults = restoreEdits(content, defaults, typed);
    return askAgain({
      heading: mayHaveWorked
        ? "The lease has changed, probably by your earlier try, so nothing more was done"
        : "The lease has changed meanwhile, so nothing was done",
      lines: [...changes, ...changedState(old, present.lease)],
      advice: next
        ? "Below is the lease as it is now. Confirm again if you still want this."
        : "This can no longer be done.",
      body: content,
      action: next ? action.action : null,
    });
  }

  return (await ask({ ...action, body: content, run })) && result;
}

/** The form's fields, and under them what the lease would then cost, if that differs. */
function withCost(form, path, lease) {
  const line = el("div", { class: "cost", "aria-live": "polite" });
  const preview = costPreview(line, async () => {
    const { method, part, body } = await form.request();
    if (method !== "PUT" || part) return null;
    const { cost } = (await call(method, path, { body, query: { dry_run: true } })).lease;
    const differs = cost != null && lease.cost != null && cost !== lease.cost;
    return differs && `The lease would cost ${credits(cost)} in place of ${credits(lease.cost)}.`;
  });
  preview();
  return el("div", { class: "stack", oninput: preview, onclick: preview }, form.body, line);
}

/** What people have changed between two versions, as lines of text. */
function changedTerms(old, present) {
  const [before, after] = [old, present].map(termsOf);
  const differs = (field) => JSON.stringify(before[field]) !== JSON.stringify(after[field]);
  // The notice of the end moves with the dates.
  const follows = (field) =>
    field === "before_end_date" && ["start_date", "end_date"].some(differs);
  return Object.keys(before)
    .filter((field) => differs(field) && !follows(field))
    .map((field) => ({ field, old: before[field], new: after[field] }))
    .map((change) => changeWords(change, present.reservations.length === 1));
}

function termsOf(lease) {
  const { name, start_date, end_date, user_id, users, note, events, reservations } = lease;
  const { sooner, not_before, notice_minutes } = lease;
  const notice = events.find(({ event_type: kind }) => kind === "before_end_lease");
  const chosen = reservations.flatMap((reservation, index) =>
    Object.entries(reservation)
      .filter(([field]) => !STATE.has(field))
      .map(([field, value]) => [`reservations[${index}].${field}`, value]),
  );
  const dates = { start_date, end_date, before_end_date: notice.time, sooner, not_before, notice_minutes };
  return { name, ...dates, user_id, users, note, ...Object.fromEntries(chosen) };
}

/** What else differs. By itself, that is no conflict. */
function changedState(old, present) {
  const names = (field) => (lease) =>
    some(
      lease.reservations
        .flatMap((reservation) => reservation[field] ?? [])
        .map(({ name, failed }) => (failed ? `${name} (down)` : name)),
    );
  const facts = { Status: statusName, Hosts: names("hosts"), "Kept hosts": names("kept_hosts") };
  return Object.entries(facts)
    .filter(([, of]) => of(old) !== of(present))
    .map(([fact, of]) => `${fact}: ${of(old)} → ${of(present)}`);
}

const fieldsIn = (content) => [...content.querySelectorAll("input, select, textarea")];
const isBox = (field) => field.type === "checkbox";

/** The fields by their place, and checkboxes by their value, as a list of members may change. */
function keyed(content) {
  const fields = fieldsIn(content);
  const others = fields.filter((field) => !isBox(field));
  return new Map(
    fields.map((field) => [isBox(field) ? field.value : others.indexOf(field), field]),
  );
}

const valuesIn = (content) =>
  new Map(
    [...keyed(content)].map(([key, field]) => [key, isBox(field) ? field.checked : field.value]),
  );

/**
 * Puts back what the user typed, except where the field now starts from another value: an hour
 * added to the old end would cut the lease short. A note is too long to lose, and always comes
 * back. Returns the fields' new starting values.
 */
function restoreEdits(content, oldDefaults, typed) {
  const defaults = valuesIn(content);
  const places = (values) => [...values.keys()].filter(Number.isInteger).length;
  const hasOtherFields = places(defaults) !== places(oldDefaults);
  for (const [key, field] of keyed(content)) {
    const value = typed.get(key);
    const startsAlike = defaults.get(key) === oldDefaults.get(key) || field.type === "textarea";
    if (value === oldDefaults.get(key) || !startsAlike || (hasOtherFields && !isBox(field)))
      continue;
    if (field.type === "datetime-local" && value.length > 16) field.step = 1;
    field[isBox(field) ? "checked" : "value"] = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
  return defaults;
}
