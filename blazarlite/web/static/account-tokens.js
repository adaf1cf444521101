// A user's tokens: listing, making and revoking them.

import {
  accountCard,
  askToMake,
  expiryWords,
  revoke,
  rowButton,
  shortId,
} from "./account-card.js";
import { loadSecrets } from "./accounts.js";
import { call, me } from "./api.js";
import { ask, askAgain } from "./confirm.js";
import { copyable } from "./copyable.js";
import { bulletList, counted, el, empty, show, table } from "./dom.js";
import { choiceOf, labelled, optionsOf } from "./fields.js";
import { fromApi, later, now, shown } from "./time.js";

const DAY = 86_400;
const LIFETIMES = [1, 7, 30, 90, 365];
const USUAL_DAYS = 90;
/** The weakest first. */
const ROLES = {
  reader: "Reader: only looks",
  member: "Member: books and changes leases",
  admin: "Admin: runs the whole site",
};

const rolesUpTo = (role) => Object.keys(ROLES).slice(0, Object.keys(ROLES).indexOf(role) + 1);
const signedInWith = (tokens) => tokens.find(({ id }) => id === me.tokenId);
const mayRevoke = ({ id, role }) => id === me.tokenId || rolesUpTo(me.role).includes(role);

/** Why no token can be made, if that is so. */
function obstacle({ user, isOwn }) {
  if (isOwn)
    return (
      me.byKeystone &&
      "You sign in with Keystone. For a script, make an application credential there."
    );
  if (user.disabled) return "A disabled user’s tokens do not work, and none can be made.";
  return !Object.keys(user.projects).length && "Add them to a project before making them one.";
}

/** `draw` takes what `loadAccount` gives. */
export function tokensCard(refresh) {
  const card = accountCard("Tokens", refresh);
  let account;

  async function make() {
    const token = await askForToken(account);
    if (token) card.showSecret(token.id, secretOf(token, account.isOwn));
  }

  const row = (token) => [
    [
      el("code", { title: token.id }, shortId(token)),
      token.id === me.tokenId && [" ", el("span", { class: "tag" }, "You signed in with it")],
    ],
    `${token.role} in ${token.project_id}`,
    [
      shown(token.created_at),
      token.parent_id && [" with ", el("code", {}, shortId({ id: token.parent_id }))],
    ],
    expiryWords(token),
    mayRevoke(token) &&
      rowButton(
        "Revoke",
        shortId(token),
        token.id,
        card.act(() => askToRevoke(account, token)),
      ),
  ];

  function draw(loaded) {
    const { tokens } = (account = loaded);
    const about = `A token lets the commands and scripts act as ${account.isOwn ? "you" : "this user"}. `;
    card.keepSecretAmong(tokens);
    card.draw(
      !obstacle(account) && el("button", { onclick: card.act(make) }, "Make a token"),
      el("p", { class: "muted" }, about, obstacle(account)),
      tokens.length
        ? table("Tokens", ["Token", "Role", "Made", "Expires", ""], tokens.map(row))
        : empty("There are no tokens."),
    );
  }
  return { node: card.node, draw };
}

/** A token lasts no longer than the `parent` that makes it. */
function expiryChoice(parent) {
  const limit = parent?.expires_at && fromApi(parent.expires_at);
  const lifetimes = LIFETIMES.filter((days) => !limit || later(now(), days * DAY) < limit);
  const select = el(
    "select",
    {},
    optionsOf(lifetimes.map((days) => [days * DAY, `In ${counted(days, "day")}`])),
    optionsOf([["", limit ? `On ${shown(limit)}` : "Never"]]),
  );
  select.value = lifetimes.includes(USUAL_DAYS) ? USUAL_DAYS * DAY : "";
  return select;
}

function askForToken({ user, isOwn, tokens }) {
  const parent = isOwn && signedInWith(tokens);
  // A role above the membership's would raise the membership too.
  const ceilings = isOwn ? { [me.project]: me.role } : user.projects;
  const [project, role, expiry] = [
    choiceOf(Object.keys(ceilings)),
    el("select"),
    expiryChoice(parent),
  ];
  function offerRoles() {
    const roles = rolesUpTo(ceilings[project.value]);
    show(role, optionsOf(roles.map((name) => [name, ROLES[name]])));
    role.value = roles.includes("member") ? "member" : "reader";
  }
  project.addEventListener("change", offerRoles);
  offerRoles();
  (isOwn ? role : project).autofocus = true;

  const dependence =
    parent &&
    ` It ends with the token that you signed in with, ${shortId(parent)}, if that expires or is revoked.`;
  return askToMake("token", {
    title: isOwn ? "Make a token" : `Make a token for ${user.id}`,
    body: [
      isOwn && el("p", {}, `It acts as you in ${me.project}.`, dependence),
      !isOwn && labelled("Project", project),
      labelled("Role", role),
      labelled("Expires", expiry),
    ],
    async make() {
      const body = {
        ...(!isOwn && { user_id: user.id, project_id: project.value }),
        role: role.value,
        duration_seconds: Number(expiry.value) || undefined,
      };
      return (await call("POST", "/tokens", { body })).token;
    },
  });
}

function secretOf(token, isOwn) {
  const lines = [
    `export BLAZARLITE_URL='${location.origin}'`,
    `export BLAZARLITE_TOKEN=${token.secret}`,
    "blazarlite whoami",
  ];
  const advice = isOwn ? "Save it now" : `Pass it to ${token.user_id} now`;
  return [
    el("h3", {}, `The token ${shortId(token)} is made. ${advice}: it is shown only this once.`),
    copyable("The token", token.secret),
    copyable("To use it in a shell", lines.join("\n")),
  ];
}

/** The tokens and feeds that were made with a token, or with one of those in turn. */
function descendants(token, { tokens, feeds }) {
  const ids = new Set([token.id]);
  // The oldest come first, so each follows its parent.
  for (const { id, parent_id: parent } of tokens) if (ids.has(parent)) ids.add(id);
  const isGoing = ({ parent_id: parent }) => ids.has(parent);
  return {
    tokens: tokens.filter(isGoing),
    feeds: feeds.filter(isGoing),
    isSigningOut: ids.has(me.tokenId),
  };
}

function whatGoes(token, secrets) {
  const { tokens, feeds, isSigningOut } = descendants(token, secrets);
  const line = (noun) => (item) =>
    `The ${noun} ${shortId(item)}, made on ${shown(item.created_at)}`;
  const lines = [
    ...tokens.map(line("token")),
    ...feeds.map(line("calendar feed")),
    "Every browser’s session that began with it",
  ];
  return el(
    "div",
    { class: "stack" },
    el(
      "p",
      {},
      "It stops working at once, and cannot be brought back. Its leases stay. These end with it:",
    ),
    bulletList(lines),
    isSigningOut &&
      el(
        "p",
        { class: "warning" },
        "That includes this session. You will be signed out, and need another way to sign in.",
      ),
  );
}

async function askToRevoke(account, token) {
  let seen = whatGoes(token, account);
  const isDone = await ask({
    title: `Revoke the token ${shortId(token)}?`,
    body: seen,
    action: "Revoke",
    danger: true,
    async run() {
      const present = await loadSecrets(account.user.id);
      if (!present.tokens.some(({ id }) => id === token.id)) return;
      if (!seen.isEqualNode(whatGoes(token, present))) {
        seen = whatGoes(token, present);
        const advice = "Nothing was revoked. Read it again, and then confirm or cancel.";
        return askAgain({ heading: "What goes with it has changed", advice, body: seen });
      }
      await revoke(`/tokens/${token.id}`);
    },
  });
  return isDone && `The token ${shortId(token)} is revoked.`;
}
