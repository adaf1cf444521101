// Building the page. Text always goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);

/** `el("a", { href, onclick }, "text", child)`. False and null attributes and children are dropped. */
export const el = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function show(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(isGiven));
}

/**
 * As `show`, for a page that changes by itself. Nothing is touched unless it differs, and what is
 * focused, unfolded or scrolled stays so. The focus follows a `data-key` or a link's address, so
 * that it does not land on the button of another row.
 */
export function update(parent, ...children) {
  const fresh = parent.cloneNode();
  show(fresh, children);
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const unfolded = new Set(all(parent, "details[open]").map(({ textContent }) => textContent));
  for (const details of all(fresh, "details")) details.open ||= unfolded.has(details.textContent);
  if (fresh.isEqualNode(parent)) return;

  const stops = () => all(parent, "a, button, summary, [tabindex]");
  const keyOf = (stop) => stop.dataset.key ?? stop.href;
  const focused = document.activeElement;
  const place = stops().indexOf(focused);
  const offsets = all(parent, ".scrolls").map((box) => [box.scrollLeft, box.scrollTop]);
  show(parent, [...fresh.childNodes]);
  all(parent, ".scrolls").forEach((box, index) => offsets[index] && box.scroll(...offsets[index]));
  if (place < 0) return;
  const isSame = (stop) => keyOf(stop) === keyOf(focused);
  ([stops()[place], ...stops()].find((stop) => stop && isSame(stop)) ?? parent).focus({
    preventScroll: true,
  });
}

const isGiven = (value) => value != null && value !== false;

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (isGiven(value)) element.setAttribute(name, value === true ? "" : value);
  }
  show(element, children);
  return element;
}

/** It scrolls sideways on a narrow screen, by keyboard too. */
export function table(label, headings, rows) {
  const head = el("tr", {}, headings.map((text) => el("th", { scope: "col" }, text)));
  const cell = (content, column) => el("td", { "data-heading": headings[column] }, content);
  const body = rows.map((cells) => el("tr", {}, cells.map(cell)));
  return el(
    "div",
    { class: "scrolls", role: "region", "aria-label": label, tabindex: 0 },
    el("table", {}, el("thead", {}, head), el("tbody", {}, body)),
  );
}

/** The content of a `dl`, from values by their terms. Empty ones are left out. */
export const factList = (facts) =>
  Object.entries(facts).map(
    ([term, value]) => Boolean(value) && el("div", {}, el("dt", {}, term), el("dd", {}, value)),
  );

const listOf = (kind) => (items) =>
  el("ul", { class: kind }, items.filter(Boolean).map((item) => el("li", {}, item)));

/** Lists, with bullets or as chips in a row. Empty items are left out. */
export const bulletList = listOf("listed");
export const chipList = listOf("chips");

/** What there is not, and what to do next. */
export const empty = (...children) => el("p", { class: "empty" }, children);

export const badge = (state, text = state) =>
  el("span", { class: `badge state-${state.toLowerCase()}` }, text);

export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Runs `work`, and shows why if it fails: the error's `nodes`, or else its message.
 * `button` is not pressed twice meanwhile.
 */
export async function attempt(work, { problem = byId("problem"), button } = {}) {
  if (button?.ariaDisabled === "true") return;
  show(problem);
  // Unlike `disabled`, this keeps the focus where it is.
  if (button) button.ariaDisabled = "true";
  try {
    await work();
  } catch (error) {
    show(problem, error.nodes ?? error.message);
    problem.scrollIntoView({ block: "nearest" });
  } finally {
    if (button) button.ariaDisabled = null;
  }
}
