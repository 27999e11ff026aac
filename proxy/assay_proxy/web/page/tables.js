// The tables of routes, upstreams and blocks.

import { actionButton } from "./actions.js";
import { byId, element, fillTable, numberColumn, pill, remark } from "./dom.js";
import { ago, BLOCK_TONES, count, difficulty, hashrate, percent } from "./format.js";
import { link, STATES } from "./view.js";

const SHOWN_BLOCKS = 10;

function routeHealth({ ready, on_backup }) {
  if (!ready) return pill("no work", "bad");
  return on_backup ? pill("on backup", "warn") : pill("working", "good");
}

function rigCounts({ port, name, rigs }) {
  const counts = Object.entries(rigs).filter(([, number]) => number);
  const links = counts.map(([state, number]) => link({ port: port.name, route: name, state }, pill(`${count(number)} ${state}`, STATES[state])));
  return links.length ? element("span", { className: "bar" }, ...links) : "–";
}

const splits = ({ splits, work }) =>
  splits.map(({ to, fraction, work: sent }) => `${percent(fraction)} to ${to} (${percent(sent / (work || 1))} so far)`).join(", ");

export function showRoutes(ports) {
  const rows = ports.flatMap((port) => port.routes.map((route) => ({ ...route, port })));
  const route = (row) => element("span", {}, link({ port: row.port.name, route: row.name }, row.name), remark(splits(row)));
  const columns = [
    { title: "Port", className: "name", cell: ({ port }) => element("span", {}, link({ port: port.name }, port.name), remark(port.algorithm)) },
    { title: "Route", className: "wraps", cell: route },
    { title: "State", cell: routeHealth },
    { title: "Rigs", cell: rigCounts },
    numberColumn("Connections", (row) => count(row.connections)),
    numberColumn("Hashrate", (row) => hashrate(row.hashrate)),
  ];
  fillTable(byId("routes"), columns, rows, (row) => [row.port.name, row.name], "No port is configured.");
}

function upstreamHealth({ active, connections, error, underpaying }) {
  if (connections && error) return pill("not paying", "bad");
  if (underpaying) return pill("underpaying", "bad");
  if (connections) return active ? pill("active", "good") : pill("standby", "");
  return error ? pill("down", "bad") : pill("idle", "");
}

function upstreamName({ name, preferred, error, last_rejection }) {
  const rejection = last_rejection && `Last rejection: ${last_rejection}`;
  return element("span", {}, name, remark(error ?? (preferred ? "Put first by an operator" : rejection)));
}

function switchButton({ port, route, name, active, preferred }) {
  const order = (label, question, upstream) => actionButton(label, question, "upstreams/switch", { port, route, upstream });
  if (preferred) return order("Restore order", "Go back to the configured order of upstreams?", null);
  return !active && order("Switch", `Put ${name} first? Miners move to it once it has work.`, name);
}

export function showUpstreams(upstreams) {
  const outcome = (title) => numberColumn(title, ({ shares }) => count(shares[title.toLowerCase()] ?? 0));
  const columns = [
    { title: "Upstream", className: "name", cell: upstreamName },
    { title: "For", className: "wraps quiet", cell: ({ port, route }) => `${port} · ${route}` },
    { title: "State", cell: upstreamHealth },
    numberColumn("Difficulty", (row) => difficulty(row.difficulty)),
    ...["Accepted", "Rejected", "Unanswered"].map(outcome),
    numberColumn("Failures", (row) => count(row.failures)),
    { title: "", className: "action", cell: switchButton },
  ];
  fillTable(byId("upstreams"), columns, upstreams, (row) => [row.port, row.route, row.name], "No upstream is configured.");
}

function blockOutcome({ accepted, detail, state }) {
  const word = state ?? (accepted === null ? "pending" : accepted ? "accepted" : "refused");
  return element("span", {}, pill(word, BLOCK_TONES[word]), remark(detail));
}

const blockName = ({ id, hash, chain, height }) => element("span", {}, id ?? hash, remark(id && `${chain} #${count(height)}`));

export function showBlocks(blocks, now) {
  const columns = [
    { title: "Block", className: "name hash", cell: blockName },
    { title: "Worker", className: "wraps", cell: (row) => row.worker },
    { title: "Outcome", className: "wraps", cell: blockOutcome },
    numberColumn("Found", (row) => ago(row.time, now)),
  ];
  fillTable(byId("blocks"), columns, blocks.slice(0, SHOWN_BLOCKS), (row) => row.hash, "No block has been found.");
}
