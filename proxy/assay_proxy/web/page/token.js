// Asks for the token, without which nothing else is shown.

import { useToken } from "./api.js";
import { byId } from "./dom.js";

export function askForToken(reason) {
  const wasAsking = !byId("sign-in").hidden;
  byId("sign-in").hidden = !reason;
  byId("sign-in-reason").textContent = reason ?? "";
  if (reason && !wasAsking) byId("token").focus();
}

export function listenForToken(afterwards) {
  byId("sign-in").onsubmit = (event) => {
    event.preventDefault();
    useToken(byId("token").value.trim());
    afterwards();
  };
}
