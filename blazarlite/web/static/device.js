// Approving `blazarlite login`. A code in the address is only entered; approving takes a press.

import { call, get, me } from "./api.js";
import { attempt, byId, el, show } from "./dom.js";
import { shown } from "./time.js";

const WATCH_MS = 400;
const ANSWER_MS = 12_000;
const AGAIN = "To log in, run the command again.";
const OUTCOMES = {
  approved: "Approved, but the command has not fetched its token. Check that it is still running.",
  collected: "The command is logged in. You can close this page.",
  refused: `Refused. The command gets no token. ${AGAIN}`,
  failed: "The token could not be made. The command says why.",
  abandoned: `The command was interrupted, and gets no token. ${AGAIN}`,
};

const [entry, question, status] = ["entry", "question", "status"].map(byId);
const pathOf = (code) => `/logins/${code}`;

function tell(text, kind = "muted") {
  status.className = text ? kind : "";
  show(status, text);
}

/** Gives the login once the command has moved it on from `state`, or has had time enough to. */
async function once(code, login, state) {
  for (const began = Date.now(); login.state === state && Date.now() - began < ANSWER_MS; ) {
    await new Promise((resolve) => setTimeout(resolve, WATCH_MS));
    ({ login } = await get(pathOf(code)));
  }
  return login;
}

async function enter() {
  const code = entry.code.value.toUpperCase().replace(/[^A-Z0-9]/g, "") || "-";
  const entered = (await call("PUT", pathOf(code))).login;
  // Signing in anew, as for another project, then leads back to this code.
  history.replaceState(null, "", `?code=${code}`);
  tell("Waiting for the command…");
  const login = await once(code, entered, "entered").finally(() => tell(""));
  if (login.state === "entered") {
    throw new Error(
      "No command answers to that code. Check it, and that the command is still waiting.",
    );
  }
  entry.hidden = true;
  if (login.state === "asking") ask(code, login);
  else finish(login);
}

function ask(code, login) {
  const { request, projects } = login;
  const names = Object.keys(projects);
  const role = el("span", {}, projects[names[0]] ?? request.role ?? "Your own");
  const choice = el(
    "select",
    { "aria-label": "Project", onchange: () => show(role, projects[choice.value]) },
    names.map((name) => el("option", { value: name }, name)),
  );
  const facts = [
    ["Code", el("span", { class: "code" }, `${code.slice(0, 5)}-${code.slice(5)}`)],
    ["Says it runs as", request.machine ?? "It does not say"],
    ["User", me.user],
    ["Project", names.length > 1 ? choice : (names[0] ?? request.project_id ?? me.project)],
    ["Role", role],
    ["Valid until", shown(login.token_expires_at)],
  ];
  const button = (label, kind, work) => {
    const onclick = ({ target }) => attempt(work, { button: target });
    return el("button", { type: "button", class: kind, onclick }, label);
  };
  show(
    question,
    el("h2", {}, "A command asks for a token in your name"),
    el("dl", {}, facts.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)])),
    el("p", { class: "warning" }, names.length ? CAUTION : outOfReach(request)),
    el(
      "div",
      { class: "row" },
      names.length > 0 &&
        button("Approve", "primary", () => answer(code, "approve", { project_id: choice.value })),
      button("Refuse", null, () => answer(code, "refuse")),
    ),
  );
  question.hidden = false;
  question.focus();
}

const CAUTION =
  "Approve only if you ran blazarlite login yourself just now, and it shows this code." +
  " If someone sent you this link or the code, refuse: they would get your access.";

const outOfReach = ({ project_id: project, role }) =>
  `You have signed in as ${me.role} in ${me.project}, and cannot give ` +
  `${role ? `the ${role} role` : "a token"} in ${project ?? me.project}. ` +
  "Sign out, and open the command's link again to sign in with that access.";

async function answer(code, verb, body) {
  const { login } = await call("POST", `${pathOf(code)}/${verb}`, { body });
  question.hidden = true;
  if (login.state === "approved") tell("Approved. The command is fetching its token…");
  finish(await once(code, login, "approved"));
}

function finish({ state }) {
  tell(OUTCOMES[state], state === "collected" ? "notice" : "warning");
}

entry.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(enter, { button: entry.querySelector("button") });
});

entry.code.value = new URLSearchParams(location.search).get("code") ?? "";
if (entry.code.value) entry.requestSubmit();
else entry.code.focus();
