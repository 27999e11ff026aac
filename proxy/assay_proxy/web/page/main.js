// Asks the daemon for its state every few seconds, and hands each part to what shows it.

import { allowActions, listenForActions } from "./actions.js";
import { get } from "./api.js";
import { byId, fill } from "./dom.js";
import { allowExplaining, listenToExplainControls } from "./explain.js";
import { duration } from "./format.js";
import { showBlocks, showCharts, showFigures, showUpstreams } from "./port.js";
import { showProblems, showUnreachable } from "./problems.js";
import { listenToWorkerControls, showWorkers, workerQuery } from "./workers.js";

const REFRESH_MS = 3000;
const MOST_FINDINGS = 1000;

let latestRefresh = 0;
let timer;
let samples = [];

function choosePort(ports) {
  const chooser = byId("port");
  const port = ports.find(({ name }) => name === chooser.value) ?? ports[0];
  fill(chooser, ports.map(({ name }) => new Option(name, name)));
  chooser.value = port?.name;
  chooser.hidden = ports.length < 2;
  return port;
}

async function load() {
  const status = await get("status");
  const port = choosePort(status.ports);
  const [findings, history, { upstreams }, { blocks }, workers] = await Promise.all([
    get("findings", { limit: MOST_FINDINGS }),
    get("history", { span: byId("span").value }),
    get("upstreams"),
    get("blocks"),
    get("workers", { ...workerQuery, port: port?.name ?? "" }),
  ]);
  return { status, port, findings, history, upstreams, blocks, workers };
}

function show({ status, port, findings, history, upstreams, blocks, workers }) {
  allowActions(status.actions);
  allowExplaining(status.actions);
  showProblems(status, findings);
  byId("version").textContent = `Assay ${status.version}, up ${duration(status.time - status.started)}`;
  byId("about").textContent = port ? `${port.algorithm} on ${port.listen} · ${port.device}` : "";
  byId("mining").hidden = !port;
  if (!port) return;
  const ofPort = (row) => row.port === port.name;
  samples = history.ports[port.name] ?? [];
  showFigures(port);
  showUpstreams(upstreams.filter(ofPort));
  showWorkers(workers, status.time);
  showBlocks(blocks.filter(ofPort), status.time);
  showCharts(samples);
}

async function refresh() {
  clearTimeout(timer);
  if (document.hidden) return;
  // Answers may overtake each other while someone types; only the last question counts.
  const mine = ++latestRefresh;
  const render = await load().then(
    (state) => () => show(state),
    (error) => () => showUnreachable(error),
  );
  if (mine !== latestRefresh) return;
  timer = setTimeout(refresh, REFRESH_MS);
  render();
}

function showView() {
  byId("explain").hidden = location.hash !== "#explain";
  byId("status").hidden = !byId("explain").hidden;
  refresh();
}

listenForActions(refresh);
listenToExplainControls();
listenToWorkerControls(refresh);
byId("span").onchange = refresh;
byId("port").onchange = () => {
  workerQuery.offset = 0;
  refresh();
};
document.addEventListener("visibilitychange", refresh);
window.addEventListener("resize", () => showCharts(samples));
window.addEventListener("hashchange", showView);
showView();
