// One port's figures, charts, upstreams and blocks. Hashrates of different algorithms do not add up.

import { actionButton } from "./actions.js";
import { drawChart } from "./chart.js";
import { byId, element, fill, fillTable, pill } from "./dom.js";
import { count, difficulty, duration, hashrate, percent, rejectRate } from "./format.js";

// Samples behind each point of the reject rate: one alone holds too few shares.
const REJECT_WINDOW = 12;
const SHOWN_BLOCKS = 10;

export function showFigures(port) {
  const figures = {
    Hashrate: hashrate(port.hashrate),
    Connections: count(port.connections),
    Accepted: count(port.accepted),
    Rejected: percent(rejectRate(port)),
    Blocks: count(port.blocks),
  };
  const figure = ([title, value]) => element("div", {}, element("dt", {}, title), element("dd", {}, value));
  fill(byId("figures"), Object.entries(figures).map(figure));
  byId("reasons").textContent = Object.entries(port.shares)
    .filter(([verdict, shares]) => verdict !== "accepted" && shares)
    .sort((one, other) => other[1] - one[1])
    .map(([verdict, shares]) => `${count(shares)} ${verdict}`)
    .join(" · ");
}

export function showCharts(samples) {
  const rejects = samples.map(({ time }, index) => {
    const recent = samples.slice(Math.max(index + 1 - REJECT_WINDOW, 0), index + 1);
    const sum = (field) => recent.reduce((total, sample) => total + sample[field], 0);
    return [time, rejectRate({ accepted: sum("accepted"), rejected: sum("rejected") })];
  });
  drawChart(byId("hashrate-chart"), samples.map((sample) => [sample.time, sample.hashrate]), hashrate, 2);
  drawChart(byId("reject-chart"), rejects, percent, 0.02);
}

function upstreamHealth({ active, connections, error }) {
  if (connections && error) return pill("not paying", "bad");
  if (connections) return active ? pill("active", "good") : pill("standby", "");
  return error ? pill("down", "bad") : pill("idle", "");
}

function upstreamName({ name, preferred, error, last_rejection }) {
  const rejection = last_rejection && `Last rejection: ${last_rejection}`;
  const remark = error ?? (preferred ? "Put first by an operator" : rejection);
  return element("span", {}, name, remark && element("small", { className: "remark quiet" }, remark));
}

function switchButton({ port, name, active, preferred }) {
  const order = (label, question, upstream) => actionButton(label, question, "upstreams/switch", { port, upstream });
  if (preferred) return order("Restore order", "Go back to the configured order of upstreams?", null);
  return !active && order("Switch", `Put ${name} first? Miners move to it once it has work.`, name);
}

export function showUpstreams(upstreams) {
  const number = (title, cell) => ({ title, className: "number", cell });
  const outcome = (title) => number(title, ({ shares }) => count(shares[title.toLowerCase()] ?? 0));
  const columns = [
    { title: "Upstream", className: "name", cell: upstreamName },
    { title: "State", cell: upstreamHealth },
    number("Difficulty", (row) => difficulty(row.difficulty)),
    ...["Accepted", "Rejected", "Unanswered"].map(outcome),
    number("Failures", (row) => count(row.failures)),
    { title: "", className: "action", cell: switchButton },
  ];
  fillTable(byId("upstreams"), columns, upstreams, "No upstream is configured.");
}

function blockOutcome({ accepted, detail }) {
  const outcome = accepted === null ? pill("pending", "") : accepted ? pill("accepted", "good") : pill("refused", "bad");
  return element("span", {}, outcome, detail && element("small", { className: "remark quiet" }, detail));
}

export function showBlocks(blocks, now) {
  const columns = [
    { title: "Proof of work", className: "name hash", cell: (row) => row.hash },
    { title: "Worker", className: "wraps", cell: (row) => row.worker },
    { title: "Outcome", className: "wraps", cell: blockOutcome },
    { title: "Found", className: "number", cell: (row) => `${duration(now - row.time)} ago` },
  ];
  fillTable(byId("blocks"), columns, blocks.slice(0, SHOWN_BLOCKS), "No block since Assay started.");
}
