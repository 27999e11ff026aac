// Asks the daemon for its state every few seconds, and hands each part to what shows it.

import { allowActions, listenForActions } from "./actions.js";
import { get, TokenNeeded } from "./api.js";
import { byId } from "./dom.js";
import { listenToExplainControls } from "./explain.js";
import { showCharts, showHeading, showPort, showRig } from "./figures.js";
import { duration } from "./format.js";
import { showFindings, showProblems, showUnreachable } from "./problems.js";
import { showBlocks, showRoutes, showUpstreams } from "./tables.js";
import { askForToken, listenForToken } from "./token.js";
import { changeView, currentView } from "./view.js";
import { listenToWorkerControls, releaseRows, showWorkers, workerQuery } from "./workers.js";

const REFRESH_MS = 3000;
// A hidden page is refreshed for the sake of its title.
const HIDDEN_REFRESH_MS = 20_000;
const MOST_FINDINGS = 1000;

let latestRefresh = 0;
let timer;
let samples = [];
let subject = "";

async function loadRig({ port, rig: worker, span }) {
  const [{ workers }, findings, history] = await Promise.all([
    get("workers", { port, worker }),
    get("findings", { port, worker }),
    get("history", { span, worker }),
  ]);
  return (status) => {
    const [rig] = workers;
    showFindings(findings, status.time);
    if (rig) showRig(rig, status.time);
    else showHeading(worker, [`Port ${port} has no rig of this name.`]);
    return rig && (history.ports[port] ?? []);
  };
}

async function loadOverview(view) {
  const [findings, history, { upstreams }, { blocks }, workers] = await Promise.all([
    get("findings", { limit: MOST_FINDINGS }),
    get("history", { span: view.span }),
    get("upstreams"),
    get("blocks"),
    get("workers", workerQuery(view)),
  ]);
  const isOfPort = (row) => !view.port || row.port === view.port;
  return ({ ports, time }) => {
    const port = ports.find(({ name }) => (view.port ? name === view.port : ports.length === 1));
    showFindings(findings, time);
    showRoutes(ports);
    showWorkers(view, workers, time);
    showUpstreams(upstreams.filter((row) => isOfPort(row) && (!view.route || row.route === view.route)));
    showBlocks(blocks.filter(isOfPort), time);
    if (port) showPort(port);
    else showHeading(view.port && `There is no port ${view.port}`);
    return port && (history.ports[port.name] ?? []);
  };
}

// Returns what shows it. A view's own part of that returns the samples to chart, if it has figures.
async function load(view) {
  const [status, { total }, showView] = await Promise.all([
    get("status"),
    get("findings", { limit: 0 }),
    (view.rig ? loadRig : loadOverview)(view),
  ]);
  return () => {
    const hasPorts = status.ports.length > 0;
    allowActions(status.actions);
    askForToken(null);
    showProblems(status, total, [!hasPorts && "There is no stratum port: this daemon only validates over HTTP."]);
    byId("version").textContent = `Assay ${status.version}, up ${duration(status.time - status.started)}`;
    byId("span").value = view.span;
    byId("tables").hidden = Boolean(view.rig) || !hasPorts;
    const charted = showView(status);
    byId("mining").hidden = !charted;
    samples = charted || [];
    showCharts(samples);
  };
}

function showFailure(error) {
  if (error instanceof TokenNeeded) askForToken(error.message);
  else showUnreachable(error);
}

async function refresh() {
  clearTimeout(timer);
  // Answers may overtake each other while someone types; only the last question counts.
  const mine = ++latestRefresh;
  const render = await load(currentView()).catch((error) => () => showFailure(error));
  if (mine !== latestRefresh) return;
  timer = setTimeout(refresh, document.hidden ? HIDDEN_REFRESH_MS : REFRESH_MS);
  render();
}

function followUrl() {
  const { port, rig } = currentView();
  if (subject !== (subject = JSON.stringify([port, rig]))) scrollTo(0, 0);
  byId("explain").hidden = location.hash !== "#explain";
  byId("status").hidden = !byId("explain").hidden;
  refresh();
}

listenForActions(() => {
  releaseRows();
  refresh();
});
listenForToken(refresh);
listenToExplainControls();
listenToWorkerControls();
byId("span").onchange = ({ target }) => changeView({ span: target.value, offset: currentView().offset });
document.addEventListener("visibilitychange", refresh);
window.addEventListener("resize", () => showCharts(samples));
window.addEventListener("hashchange", followUrl);
followUrl();
