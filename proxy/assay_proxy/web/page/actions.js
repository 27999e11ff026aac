// Buttons that change something. Each asks first.

import { post } from "./api.js";
import { byId, element } from "./dom.js";

let mode = "refused";
let isBusy = false;

export function allowActions(actions) {
  mode = actions;
}

// The order travels in an attribute, so a button that a refresh has kept can never be out of date.
export function actionButton(label, question, path, body) {
  if (mode === "refused") return null;
  const button = element("button", {}, label);
  button.dataset.order = JSON.stringify({ label, question, path, body });
  return button;
}

function ask({ label, question, path, body }, afterwards) {
  const dialog = byId("confirm");
  byId("question").textContent = question;
  byId("proceed").textContent = label;
  byId("refusal").textContent = "";
  byId("cancel").onclick = () => dialog.close();
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    if (isBusy || !dialog.open) return;
    isBusy = true;
    try {
      await post(path, body);
      dialog.close();
      afterwards();
    } catch (error) {
      byId("refusal").textContent = error.message;
    } finally {
      isBusy = false;
    }
  };
  dialog.showModal();
}

export function listenForActions(afterwards) {
  document.addEventListener("click", (event) => {
    // The second half of a double click would land on whatever the first has put under it.
    if (event.detail > 1 && event.target.closest("dialog button, [data-order]")) event.preventDefault();
    else if (event.target.dataset.order) ask(JSON.parse(event.target.dataset.order), afterwards);
  });
}
