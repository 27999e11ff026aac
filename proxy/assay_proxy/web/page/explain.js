// The view in which a log is pasted, or a capture dropped, and explained. Nothing is kept.

import { upload } from "./api.js";
import { byId, element, fill, pill } from "./dom.js";
import { plural } from "./format.js";

const FACTS = ["algorithm", "extranonce1", "difficulty", "version_mask"];

function card({ worker, cause, shares, message, fix }) {
  return element(
    "article",
    { className: "card finding" },
    element(
      "div",
      { className: "bar" },
      pill(cause, "warn"),
      element("h2", {}, worker),
      shares > 0 && element("span", { className: "quiet" }, plural(shares, "share")),
    ),
    element("p", {}, message),
    element("p", { className: "fix" }, element("strong", {}, "Fix "), fix),
  );
}

function answer({ all_well, summary, findings, notes, warning, report }) {
  const verdict = all_well ? pill("All is well", "good") : pill(plural(findings.length, "finding"), "warn");
  const remarks = [...notes, warning && `Assay ${warning}.`].filter(Boolean);
  return [
    element("div", { className: "card bar" }, verdict, element("p", {}, summary)),
    ...findings.map(card),
    ...remarks.map((text) => element("p", { className: "notice" }, text)),
    element(
      "details",
      { className: "card" },
      element("summary", {}, "For a bug report, with no names or passwords"),
      element("pre", {}, report),
    ),
  ];
}

async function explain(body) {
  const button = byId("explain-button");
  if (button.disabled) return;
  button.disabled = true;
  fill(byId("explanation"), [element("p", { className: "notice quiet" }, "Reading…")]);
  const form = new FormData(byId("explain-form"));
  const facts = FACTS.map((name) => [name, form.get(name).trim()]).filter(([, value]) => value);
  const nodes = await upload("explain", facts, body).then(answer, (error) => [
    element("p", { className: "notice bad", role: "alert" }, error.message),
  ]);
  fill(byId("explanation"), nodes);
  button.disabled = false;
}

export function listenToExplainControls() {
  const [text, file] = [byId("explain-text"), byId("explain-file")];
  byId("explain-form").onsubmit = (event) => {
    event.preventDefault();
    explain(file.files[0] ?? text.value);
  };
  text.oninput = () => (file.value = "");
  file.onchange = () => file.files.length && explain(file.files[0]);
  byId("explain").ondragover = (event) => event.preventDefault();
  byId("explain").ondrop = (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    file.files = event.dataTransfer.files;
    explain(file.files[0]);
  };
}
