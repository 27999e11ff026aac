// The table of rigs. The daemon searches, sorts and pages, so its size does not matter here.

import { byId, element, fill, fillTable, pill, remark } from "./dom.js";
import { disconnectButton, retireButton } from "./figures.js";
import { ago, count, hashrate, rejectRate } from "./format.js";
import { changeView, currentView, link, STATES } from "./view.js";

const PAGE_SIZE = 25;
const TYPING_PAUSE_MS = 150;
// A rig with more than this fraction of its shares rejected is marked.
const MANY_REJECTS = 0.05;

let shown = { query: "", rows: [] };

const keyOf = ({ port, worker }) => JSON.stringify([port, worker]);

const name = ({ worker, port, address, agent }) =>
  element("span", {}, link({ port, rig: worker }, worker), remark([`Port ${port}`, address, agent].filter(Boolean).join(" · ")));

const rejected = (row) =>
  element("span", { className: rejectRate(row) > MANY_REJECTS ? "bad" : "" }, count(row.rejected));

const SORTABLE = [
  { key: "worker", title: "Rig", className: "name", cell: name },
  { key: "state", title: "State", cell: ({ state }) => pill(state, STATES[state]) },
  { key: "hashrate", title: "Hashrate", className: "number", cell: (row) => hashrate(row.hashrate) },
  { key: "usual_hashrate", title: "Usual", className: "number", cell: (row) => (row.usual_hashrate ? hashrate(row.usual_hashrate) : "–") },
  { key: "accepted", title: "Accepted", className: "number", cell: (row) => count(row.accepted) },
  { key: "rejected", title: "Rejected", className: "number", cell: rejected },
  { key: "last_share", title: "Last share", className: "number", cell: (row) => ago(row.last_share, row.now) },
];
const ACTION = { title: "", className: "action", cell: (row) => (row.connections ? disconnectButton : retireButton)(row) };

// Whoever searches for a rig may not know its port.
export function workerQuery({ port, route, state, search, sort, order, offset }) {
  const filters = Object.entries({ ...(search ? { search } : { port, route }), state }).filter(([, value]) => value);
  return { ...Object.fromEntries(filters), sort, order, offset, limit: PAGE_SIZE };
}

// Rows keep their places for as long as someone points at one, or has the keyboard's focus in it.
function steadied(rows, query) {
  const isInUse = byId("workers").querySelector("tbody:hover, tbody :focus-visible");
  if (isInUse && query === shown.query && shown.rows.length) {
    const fresh = new Map(rows.map((row) => [keyOf(row), row]));
    rows = shown.rows.map((row) => fresh.get(keyOf(row)) ?? row);
  }
  shown = { query, rows };
  return rows;
}

export function releaseRows() {
  shown.query = "";
}

function showControls(view, { total, states }, rows) {
  const { offset, search, sort, order } = view;
  const all = Object.values(states).reduce((sum, number) => sum + number, 0);
  const filter = (state, number) =>
    element("button", { value: state, ariaPressed: String(state === view.state) }, `${state || "all"} ${count(number)}`);
  fill(byId("states"), [filter("", all), ...Object.entries(states).map((entry) => filter(...entry))]);
  const place = [view.route && `route ${view.route}`, view.port && `port ${view.port}`].filter(Boolean);
  byId("workers-title").textContent = ["Rigs", ...(search ? [] : place)].join(" of ");
  if (document.activeElement !== byId("search")) byId("search").value = search;
  byId("sort").value = sort;
  byId("order").textContent = order === "asc" ? "Rising ↑" : "Falling ↓";
  byId("showing").textContent = rows.length ? `${count(offset + 1)}–${count(offset + rows.length)} of ${count(total)}` : "";
  byId("previous").disabled = offset === 0;
  byId("next").disabled = offset + PAGE_SIZE >= total;
  byId("next").parentElement.hidden = offset === 0 && total <= PAGE_SIZE;
}

export function showWorkers(view, page, now) {
  if (view.offset && view.offset >= page.total) {
    changeView({ offset: Math.max(Math.ceil(page.total / PAGE_SIZE) - 1, 0) * PAGE_SIZE }, true);
    return;
  }
  const withHeading = (column) => ({
    ...column,
    heading: element("button", { className: "sort", value: column.key }, column.title),
    ariaSort: column.key === view.sort ? `${view.order}ending` : null,
  });
  const query = workerQuery(view);
  const rows = steadied(page.workers, JSON.stringify(query)).map((worker) => ({ ...worker, now }));
  const whenEmpty = query.search || query.state ? "No rig matches." : "No rig has connected yet.";
  fillTable(byId("workers"), [...SORTABLE.map(withHeading), ACTION], rows, keyOf, whenEmpty);
  showControls(view, page, rows);
}

export function listenToWorkerControls() {
  const sortBy = (sort) => {
    const view = currentView();
    const reversed = view.order === "asc" ? "desc" : "asc";
    changeView({ sort, order: sort === view.sort ? reversed : sort === "worker" ? "asc" : "desc" });
  };
  let typing;
  byId("search").oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => changeView({ search: target.value }, true), TYPING_PAUSE_MS);
  };
  byId("sort").append(...SORTABLE.map(({ key, title }) => new Option(`By ${title.toLowerCase()}`, key)));
  byId("sort").onchange = ({ target }) => sortBy(target.value);
  byId("order").onclick = () => sortBy(currentView().sort);
  byId("workers").addEventListener("click", ({ target }) => target.matches(".sort") && sortBy(target.value));
  byId("states").addEventListener("click", ({ target }) => target.matches("button") && changeView({ state: target.value }));
  byId("previous").onclick = () => changeView({ offset: Math.max(currentView().offset - PAGE_SIZE, 0) });
  byId("next").onclick = () => changeView({ offset: currentView().offset + PAGE_SIZE });
}
