// What is shown lives in the URL, so that it can be reloaded, sent to someone, and gone back to.

import { element } from "./dom.js";

const USUAL = { port: "", route: "", rig: "", state: "", search: "", sort: "worker", order: "asc", offset: 0, span: "hour" };

export const STATES = { mining: "good", slow: "warn", silent: "bad", rejected: "bad", offline: "bad" };
export const SORTS = ["worker", "state", "hashrate", "usual_hashrate", "accepted", "rejected", "last_share"];

const CHOICES = { state: Object.keys(STATES), sort: SORTS, order: ["asc", "desc"], span: ["hour", "day", "week"] };

export function currentView() {
  const written = new URLSearchParams(location.hash.slice(1));
  const view = { ...USUAL };
  for (const [key, value] of written) {
    if (Object.hasOwn(USUAL, key) && (CHOICES[key]?.includes(value) ?? true)) view[key] = value;
  }
  view.offset = /^\d{1,9}$/.test(view.offset) ? Number(view.offset) : 0;
  return view;
}

function addressOf(view) {
  const unusual = Object.entries(view).filter(([key, value]) => value !== USUAL[key]);
  return `#${new URLSearchParams(unusual)}`;
}

export const link = (view, ...children) => element("a", { href: addressOf({ ...USUAL, ...view }) }, ...children);

// A change of what is listed starts at the first page. With `replace`, Back does not step through it.
export function changeView(changes, replace = false) {
  const address = addressOf({ ...currentView(), offset: 0, ...changes });
  if (replace) location.replace(address);
  else location.hash = address;
}
