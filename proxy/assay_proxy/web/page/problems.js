// The top of the page: whatever needs the operator.

import { byId, element, fill, pill } from "./dom.js";
import { count, duration, plural } from "./format.js";

// Workers named on one finding's card; the rest are counted.
const NAMED_WORKERS = 6;

const notice = (text, tone = "bad") => element("p", { className: `notice ${tone}` }, text);

function showHealth(text, tone) {
  Object.assign(byId("health"), { textContent: text, className: `pill ${tone}` });
}

export function showUnreachable(error) {
  showHealth("Unreachable", "bad");
  fill(byId("notices"), [notice(`Assay does not answer (${error.message}). What is shown may be old.`)]);
}

function faultsIn({ ledger_failing, reload_failed, ports }) {
  return [
    ledger_failing && "The ledger cannot be written. Check the disk under the data directory.",
    reload_failed && "The last reload failed, so the old settings are in force. The log says why.",
    ...ports.map(({ name, ready }) => !ready && `Port ${name} has no work to give miners.`),
  ].filter(Boolean);
}

// A farm that is wrong is usually wrong in one way, so findings with the same fix share a card.
function grouped(findings) {
  const groups = new Map();
  for (const finding of findings) {
    const key = JSON.stringify([finding.port, finding.cause, finding.miner_algorithm, finding.fix]);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(finding);
  }
  return [...groups.values()];
}

function card(group, now) {
  const [{ port, cause, message, fix }] = group;
  const names = group.slice(0, NAMED_WORKERS).map(({ worker }) => worker || `Port ${port}`);
  const more = group.length > names.length ? ` and ${count(group.length - names.length)} more` : "";
  const shares = group.reduce((sum, finding) => sum + finding.shares, 0);
  const age = duration(now - Math.min(...group.map(({ since }) => since)));
  return element(
    "article",
    { className: "card finding" },
    element(
      "div",
      { className: "bar" },
      pill(cause, "warn"),
      element("h2", {}, names.join(", ") + more),
      element("span", { className: "quiet" }, `${shares ? `${plural(shares, "share")} · ` : ""}open for ${age}`),
    ),
    element("p", {}, message),
    element("p", { className: "fix" }, element("strong", {}, "Fix "), fix),
  );
}

export function showProblems(status, { total, findings }) {
  const faults = faultsIn(status);
  if (status.stopping) showHealth("Stopping", "warn");
  else if (faults.length) showHealth("Needs attention", "bad");
  else if (total) showHealth(plural(total, "finding"), "warn");
  else showHealth("All is well", "good");

  const notices = faults.map((text) => notice(text));
  if (!status.ports.length) notices.push(notice("There is no stratum port: this daemon only validates over HTTP.", ""));
  fill(byId("notices"), notices);

  const cards = grouped(findings).map((group) => card(group, status.time));
  const unshown = total - findings.length;
  if (unshown) cards.push(notice(`The API has ${plural(unshown, "more finding")}.`, ""));
  fill(byId("findings"), cards);
}
