// The page knows the daemon only through the documented routes.

const TIMEOUT_MS = 10_000;
const WRONG_TOKEN = "That is not the token.";

const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

// Every error that leaves here is a sentence for the operator.
async function call(path, options) {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(`api/v1/${path}`, { signal, ...options }).catch(({ name }) => {
    throw new Error(name === "TimeoutError" ? "Assay is taking too long to answer." : "Assay cannot be reached.");
  });
  const content = await response.json().catch(() => {
    throw new Error("What answers at this address is not Assay.");
  });
  if (response.status === 401) throw new Error(options?.headers?.Authorization ? WRONG_TOKEN : "Enter the token.");
  if (!response.ok) throw new Error(sentence(content.error ?? "the request was refused"));
  return content;
}

export const get = (path, query = {}) => call(`${path}?${new URLSearchParams(query)}`);

// A header is bytes, which fetch takes as one character each.
const bytesOf = (text) => String.fromCharCode(...new TextEncoder().encode(text));
const authorization = (token) => (token ? { Authorization: `Bearer ${bytesOf(token)}` } : {});

// The daemon allows a minute for the body to arrive, and another to read it.
export function upload(path, query, body, token) {
  const options = { method: "POST", headers: authorization(token), body, signal: null };
  return call(`${path}?${new URLSearchParams(query)}`, options);
}

export function post(path, body, token) {
  return call(path, { method: "POST", headers: authorization(token), body: JSON.stringify(body) });
}
