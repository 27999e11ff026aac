// The figures and charts of one port or one rig. Hashrates of different algorithms do not add up.

import { actionButton } from "./actions.js";
import { drawChart } from "./chart.js";
import { byId, element, fill, pill } from "./dom.js";
import { ago, count, difficulty, hashrate, percent, rejectRate } from "./format.js";
import { link, STATES } from "./view.js";

// Seconds behind each point of the reject rate: one short sample holds too few shares.
const REJECT_WINDOW = 60;

function showFigures(figures, verdicts) {
  const figure = ([title, value]) => element("div", {}, element("dt", {}, title), element("dd", {}, value));
  fill(byId("figures"), Object.entries(figures).map(figure));
  byId("reasons").textContent = Object.entries(verdicts)
    .filter(([verdict, shares]) => verdict !== "accepted" && shares)
    .sort((one, other) => other[1] - one[1])
    .map(([verdict, shares]) => `${count(shares)} ${verdict}`)
    .join(" · ");
}

export function showHeading(subject, about = [], actions = []) {
  byId("heading").hidden = !subject;
  byId("subject").textContent = subject;
  const parts = about.filter(Boolean).flatMap((part, index) => (index ? [" · ", part] : [part]));
  fill(byId("about"), [element("span", {}, ...parts)]);
  fill(byId("rig-actions"), actions.filter(Boolean));
}

export function showPort(port) {
  showHeading(`Port ${port.name}`, [`${port.algorithm} on ${port.listen}`, port.device]);
  const figures = {
    Hashrate: hashrate(port.hashrate),
    Connections: count(port.connections),
    Accepted: count(port.accepted),
    Rejected: percent(rejectRate(port)),
    Blocks: count(port.blocks),
  };
  showFigures(figures, port.shares);
}

export const disconnectButton = ({ worker, port }) =>
  actionButton("Disconnect", `Disconnect ${worker} from port ${port}? It may connect again.`, "workers/disconnect", { worker, port });

export function retireButton({ worker, port, connections }) {
  const [label, question] = connections
    ? ["Relearn", `Forget the usual hashrate of ${worker}, and learn it anew?`]
    : ["Retire", `Take ${worker} off the list of rigs? Its work stays in the ledger.`];
  return actionButton(label, question, "workers/retire", { worker, port });
}

export function showRig(rig, now) {
  const { port, route } = rig;
  const about = [link({ port }, `Port ${port}`), link({ port, route }, `route ${route}`), rig.address, rig.agent];
  showHeading(rig.worker, about, [rig.connections > 0 && disconnectButton(rig), retireButton(rig)]);
  const figures = {
    State: pill(rig.state, STATES[rig.state]),
    Hashrate: hashrate(rig.hashrate),
    Usual: rig.usual_hashrate ? hashrate(rig.usual_hashrate) : "–",
    Difficulty: difficulty(rig.difficulty),
    Accepted: count(rig.accepted),
    Rejected: percent(rejectRate(rig)),
    "Last share": ago(rig.last_share, now),
  };
  showFigures(figures, rig.rejections);
}

export function showCharts(samples) {
  const rejects = samples.map(({ time, seconds }, index) => {
    const recent = samples.slice(0, index + 1).filter((sample) => sample.time > time - REJECT_WINDOW);
    const sum = (field) => recent.reduce((total, sample) => total + sample[field], 0);
    return [time, rejectRate({ accepted: sum("accepted"), rejected: sum("rejected") }), seconds];
  });
  drawChart(byId("hashrate-chart"), samples.map((sample) => [sample.time, sample.hashrate, sample.seconds]), hashrate, 2);
  drawChart(byId("reject-chart"), rejects, percent, 0.02);
}
