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

export function post(path, body, token) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  return call(path, { method: "POST", headers, body: JSON.stringify(body) });
}
