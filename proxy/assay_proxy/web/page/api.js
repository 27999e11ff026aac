// The page knows the daemon only through the documented routes.

const TIMEOUT_MS = 10_000;

async function call(path, options) {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(`api/v1/${path}`, { signal, ...options });
  const content = await response.json();
  if (!response.ok) throw new Error(content.error);
  return content;
}

export const get = (path, query = {}) => call(`${path}?${new URLSearchParams(query)}`);

const authorization = (token) => (token ? { Authorization: `Bearer ${token}` } : {});

// The daemon allows a minute for the body to arrive, and another to read it.
export function upload(path, query, body, token) {
  const options = { method: "POST", headers: authorization(token), body, signal: null };
  return call(`${path}?${new URLSearchParams(query)}`, options);
}

export function post(path, body, token) {
  return call(path, { method: "POST", headers: authorization(token), body: JSON.stringify(body) });
}
