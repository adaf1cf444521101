// Asking before acting.

import { attempt, bulletList, el, show } from "./dom.js";

/**
 * Opens a dialog with a `body` and a button named `action`. Resolves to true once `run` has
 * succeeded, or to false if the dialog is closed before that or another one is open.
 *
 * `run` is told whether an earlier try `mayHaveWorked`, because its answer was lost. If it finds
 * something that the user must see first, it gives `askAgain(...)`, and the dialog stays.
 */
export function ask({ title, body, action, danger, run }) {
  // Another button can be clicked while the first one's dialog is still loading.
  if (document.querySelector("dialog[open] #dialog-title")) return Promise.resolve(false);
  const content = el("div", { class: "stack" }, body);
  const problem = el("div", { class: "problem", role: "alert" });
  // The second half of a double click must not confirm what the first half brought up.
  const button = el("button", { onclick: (event) => event.detail > 1 && event.preventDefault() });
  const cancel = el("button", { type: "button", autofocus: true, onclick: dismiss }, "Cancel");
  const waiting = el("span", { class: "muted waiting", role: "status" });
  let isRunning = false;
  let isDone = false;
  let mayHaveWorked = false;

  function offer(question) {
    button.hidden = !question.action;
    button.className = question.danger ? "danger" : "primary";
    show(button, question.action);
  }

  function dismiss() {
    if (!isRunning) dialog.close();
  }

  function setRunning(value) {
    cancel.ariaDisabled = isRunning = value;
    show(waiting, isRunning && "Sent. Waiting for the answer…");
  }

  async function work() {
    setRunning(true);
    try {
      const result = await run({ mayHaveWorked });
      if (result instanceof Question) return revise(result);
      isDone = true;
      dialog.close();
    } catch (error) {
      mayHaveWorked ||= Boolean(error.mayHaveWorked);
      throw error;
    } finally {
      setRunning(false);
    }
  }

  function revise({ heading, lines = [], advice, isAboutFields, ...question }) {
    const notice = el(
      "div",
      { class: "warning stack", role: "alert", tabindex: -1 },
      el("h3", {}, heading),
      lines.length > 0 && bulletList(lines),
      el("p", {}, advice),
    );
    show(content, notice, question.body);
    if (isAboutFields) content.addEventListener("input", () => notice.remove(), { once: true });
    offer({ action, danger, ...question });
    // Away from the fields and the button, where a held key would confirm it unread.
    notice.focus();
  }

  function onsubmit(event) {
    event.preventDefault();
    if (!button.hidden) attempt(work, { problem, button });
  }

  // A request cannot be called back, so the dialog stays to tell how it went.
  const oncancel = (event) => isRunning && event.preventDefault();
  const onkeydown = (event) => void (event.key === "Escape" && oncancel(event));
  const dialog = el(
    "dialog",
    { "aria-labelledby": "dialog-title", oncancel, onkeydown },
    el(
      "form",
      // A refusal spoke of the fields as they were.
      { class: "stack", onsubmit, oninput: () => mayHaveWorked || show(problem) },
      el("h2", { id: "dialog-title" }, title),
      content,
      problem,
      el("div", { class: "row answers" }, button, cancel, waiting),
    ),
  );
  offer({ action, danger });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      // Browsers let a second request to close through, such as a phone's Back.
      if (isRunning && !isDone) return dialog.showModal();
      dialog.remove();
      resolve(isDone);
    });
  });
}

class Question {}

/**
 * The result of a `run` that did nothing. The dialog shows a notice of `heading`, `lines` and
 * `advice` above the new `body`. `action` and `danger` change its button, and null removes that.
 * A notice that `isAboutFields` goes once one of them is edited.
 */
export const askAgain = (question) => Object.assign(new Question(), question);
