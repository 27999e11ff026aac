// The page knows the daemon only through the documented routes.

const TIMEOUT_MS = 10_000;

export class TokenNeeded extends Error {}

// It is forgotten when the tab is closed.
export const useToken = (token) => sessionStorage.setItem("token", token);

// A header is bytes, which fetch takes as one character each.
const bytesOf = (text) => String.fromCharCode(...new TextEncoder().encode(text));

const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

// Every error that leaves here is a sentence for the operator.
async function call(path, options) {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${bytesOf(token)}` } : {};
  const response = await fetch(`api/v1/${path}`, { signal, headers, ...options }).catch(({ name }) => {
    throw new Error(name === "TimeoutError" ? "Assay is taking too long to answer." : "Assay cannot be reached.");
  });
  const content = await response.json().catch(() => {
    throw new Error("What answers at this address is not Assay.");
  });
  if (response.status === 401) throw new TokenNeeded(token ? "That is not the token." : "Enter the token.");
  if (!response.ok) throw new Error(sentence(content.error ?? "the request was refused"));
  return content;
}

export const get = (path, query = {}) => call(`${path}?${new URLSearchParams(query)}`);

// The daemon allows a minute for the body to arrive, and another to read it.
export const upload = (path, query, body) =>
  call(`${path}?${new URLSearchParams(query)}`, { method: "POST", body, signal: null });

export const post = (path, body) => call(path, { method: "POST", body: JSON.stringify(body) });
