// The table of workers. The daemon searches, sorts and pages, so its size does not matter here.

import { actionButton } from "./actions.js";
import { byId, element, fillTable } from "./dom.js";
import { count, difficulty, duration, hashrate, rejectRate } from "./format.js";

const PAGE_SIZE = 25;
const TYPING_PAUSE_MS = 150;
// A worker with more than this fraction of its shares rejected is marked.
const MANY_REJECTS = 0.05;

export const workerQuery = { search: "", sort: "hashrate", order: "desc", offset: 0, limit: PAGE_SIZE };

const name = ({ worker, connections }) =>
  element(
    "span",
    { className: connections ? "online" : "offline", title: `Connections: ${connections}` },
    worker,
    !connections && element("small", { className: "quiet" }, " offline"),
  );

const rejected = (row) =>
  element("span", { className: rejectRate(row) > MANY_REJECTS ? "bad" : "" }, count(row.rejected));

const lastShare = ({ last_share, now }) => (last_share ? `${duration(now - last_share)} ago` : "never");

const disconnect = ({ worker, connections }) =>
  connections > 0 &&
  actionButton("Disconnect", `Disconnect ${worker}? It may connect again.`, "workers/disconnect", { worker });

const SORTABLE = [
  { key: "worker", title: "Worker", className: "name", cell: name },
  { key: "agent", title: "Agent", className: "quiet wraps", cell: (row) => row.agent || "–" },
  { key: "hashrate", title: "Hashrate", className: "number", cell: (row) => hashrate(row.hashrate) },
  { key: "difficulty", title: "Difficulty", className: "number", cell: (row) => difficulty(row.difficulty) },
  { key: "accepted", title: "Accepted", className: "number", cell: (row) => count(row.accepted) },
  { key: "rejected", title: "Rejected", className: "number", cell: rejected },
  { key: "last_share", title: "Last share", className: "number", cell: lastShare },
];

function withHeading(column) {
  const heading = element("button", { className: "sort", value: column.key }, column.title);
  const direction = workerQuery.order === "asc" ? "ascending" : "descending";
  return { ...column, heading, ariaSort: column.key === workerQuery.sort ? direction : null };
}

export function showWorkers({ total, workers }, now) {
  const { offset, search } = workerQuery;
  const columns = [...SORTABLE.map(withHeading), { title: "", className: "action", cell: disconnect }];
  const rows = workers.map((worker) => ({ ...worker, now }));
  fillTable(byId("workers"), columns, rows, search ? "No worker matches." : "No worker has connected yet.");
  const range = `${count(offset + 1)}–${count(offset + rows.length)} of ${count(total)}`;
  byId("showing").textContent = rows.length ? range : "";
  byId("previous").disabled = offset === 0;
  byId("next").disabled = offset + PAGE_SIZE >= total;
  byId("next").parentElement.hidden = offset === 0 && total <= PAGE_SIZE;
}

export function listenToWorkerControls(refresh) {
  const change = (changes) => {
    Object.assign(workerQuery, { offset: 0 }, changes);
    byId("sort").value = workerQuery.sort;
    refresh();
  };
  const sortBy = (sort) => {
    const usual = ["worker", "agent"].includes(sort) ? "asc" : "desc";
    const reversed = workerQuery.order === "asc" ? "desc" : "asc";
    change({ sort, order: sort === workerQuery.sort ? reversed : usual });
  };
  let typing;
  byId("search").oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => change({ search: target.value }), TYPING_PAUSE_MS);
  };
  byId("sort").append(
    ...SORTABLE.map(({ key, title }) => new Option(`By ${title.toLowerCase()}`, key, false, key === workerQuery.sort)),
  );
  byId("sort").onchange = ({ target }) => sortBy(target.value);
  byId("workers").onclick = ({ target }) => target.matches(".sort") && sortBy(target.value);
  byId("previous").onclick = () => change({ offset: Math.max(workerQuery.offset - PAGE_SIZE, 0) });
  byId("next").onclick = () => change({ offset: workerQuery.offset + PAGE_SIZE });
}
