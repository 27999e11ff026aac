// Buttons that change something. Each asks first, and asks for the token if there is one.

import { post } from "./api.js";
import { byId, element } from "./dom.js";

let mode = "refused";

export function allowActions(actions) {
  mode = actions;
  byId("token-field").hidden = mode !== "token";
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
    try {
      await post(path, body, byId("token").value.trim());
      dialog.close();
      afterwards();
    } catch (error) {
      byId("refusal").textContent = error.message;
    }
  };
  dialog.showModal();
}

export function listenForActions(afterwards) {
  document.addEventListener("click", ({ target }) => {
    if (target.dataset.order) ask(JSON.parse(target.dataset.order), afterwards);
  });
}
