// The top of the page: whatever needs the operator.

import { byId, element, fill, pill, withKey } from "./dom.js";
import { count, duration, natural, plural } from "./format.js";
import { link, STATES } from "./view.js";

// Rigs named in the heading of one finding's card; the rest are in a list that unfolds.
const NAMED_WORKERS = 6;

const notice = (tone, ...children) => element("p", { className: `notice ${tone}` }, ...children);

function showHealth(text, tone) {
  Object.assign(byId("health"), { textContent: text, className: `pill ${tone}` });
  document.title = tone === "good" ? "Assay" : `${text} · Assay`;
}

export function showUnreachable(error) {
  showHealth("Unreachable", "bad");
  Object.assign(byId("unreachable"), { textContent: `${error.message} What is shown may be old.`, hidden: false });
}

function problemNotice({ kind, text, port, route, upstream }) {
  const state = Object.hasOwn(STATES, kind) ? kind : "";
  return withKey([kind, port, route, upstream], notice("bad", text, " ", port && link({ port, route, state }, "Show")));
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
  const [{ port, cause, miner_algorithm, message, fix }] = group;
  const workers = group.map(({ worker }) => worker).sort(natural);
  const names = (some) => some.flatMap((rig, index) => [index > 0 && ", ", link({ port, rig }, rig || `Port ${port}`)]);
  const others = workers.slice(NAMED_WORKERS);
  const shares = group.reduce((sum, finding) => sum + finding.shares, 0);
  const age = duration(now - Math.min(...group.map(({ since }) => since)));
  const node = element(
    "article",
    { className: "card finding" },
    element(
      "div",
      { className: "bar" },
      pill(cause, "warn"),
      element("h2", {}, ...names(workers.slice(0, NAMED_WORKERS))),
      element("span", { className: "quiet" }, `${shares ? `${plural(shares, "share")} · ` : ""}open for ${age}`),
    ),
    element("p", {}, message),
    element("p", { className: "fix" }, element("strong", {}, "Fix "), fix),
    others.length > 0 && element("details", {}, element("summary", {}, `and ${count(others.length)} more`), ...names(others)),
  );
  return withKey([port, cause, miner_algorithm, fix], node);
}

export function showProblems(status, findings, remarks) {
  const { problems } = status;
  byId("unreachable").hidden = true;
  if (status.stopping) showHealth("Stopping", "warn");
  else if (problems.length) showHealth(plural(problems.length, "problem"), "bad");
  else if (findings) showHealth(plural(findings, "finding"), "warn");
  else showHealth("All is well", "good");
  fill(byId("notices"), [...problems.map(problemNotice), ...remarks.filter(Boolean).map((text) => notice("", text))]);
}

export function showFindings({ total, findings }, now) {
  const cards = grouped(findings).map((group) => card(group, now));
  const unshown = total - findings.length;
  if (unshown) cards.push(notice("", `There are ${plural(unshown, "more finding")}. Each rig's page has its own.`));
  fill(byId("findings"), cards);
}
