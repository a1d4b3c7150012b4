// The console's server, and the addresses of its pages.

export class Refusal extends Error {
  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }
}

// Storage belongs to this origin alone, port included, and lets links open in new tabs.
export function takeToken() {
  if (!location.hash.startsWith("#token=")) return;
  localStorage.setItem("token", location.hash.slice("#token=".length));
  history.replaceState(null, "", "#/");
}

async function send(path, options = {}) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}`, "Content-Type": "application/json" };
  let response;
  try {
    response = await fetch(`/api/${path}`, { ...options, headers });
  } catch {
    throw new Refusal("Offline", "The console has stopped. Start it again with: tidewheel console");
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => ({ reason: "Error", message: `HTTP ${response.status}` }));
  throw new Refusal(body.reason, body.message);
}

const call = async (path, options) => (await send(path, options)).json();

const pathOf = (parts) => parts.map(encodeURIComponent).join("/");

function queryOf(query) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const get = (parts, query = {}, signal = null) => call(pathOf(parts) + queryOf(query), { signal });
export const getFile = async (parts, query) => (await send(pathOf(parts) + queryOf(query))).blob();
export const post = (parts, body = {}, query = {}) =>
  call(pathOf(parts) + queryOf(query), { method: "POST", body: JSON.stringify(body) });
export const href = (parts, query = {}) => `#/${pathOf(parts)}${queryOf(query)}`;

export function currentRoute() {
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  const parts = path.split("/");
  const query = Object.fromEntries(new URLSearchParams(search));
  return { page: parts[0], key: parts.slice(1), query, with: (changes) => href(parts, { ...query, ...changes }) };
}
