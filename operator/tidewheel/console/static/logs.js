// The logs of an instance's attempts. They come from the cluster, so its page is drawn without waiting for them.

import { get, getFile } from "./api.js";
import { h } from "./dom.js";
import { card, count, empty, notice, toast } from "./parts.js";

const PAUSE = 2000;
let state = {};

// What has come so far. `show` is called when there is more.
export function logOf(view, route, show) {
  const instance = route.key.join("/");
  if (state.instance === instance && state.run !== view.run && route.query.pod) {
    // The tab was chosen during the last run, and would pass for the log of the new one.
    state = {};
    location.replace(route.with({ pod: null, container: null }));
    return { attempts: [], loading: true };
  }
  const choice = JSON.stringify([instance, view.run, route.query, !view.startedAt]);
  if (choice !== state.choice) {
    state.request?.abort();
    const attempts = state.instance === instance ? state.log.attempts : [];
    state = { instance, run: view.run, choice, log: { attempts, pod: route.query.pod, loading: true } };
  }
  // A change to some other object does not fetch the log again.
  const progress = JSON.stringify([view.phase, view.nodes]);
  const isStale = progress !== state.progress || (keepsChanging(view, state.log) && Date.now() - state.at > PAUSE);
  if (isStale && !state.request) fetchLog(Object.assign(state, { progress }), route, show);
  return state.log;
}

export const keepsChanging = (view, log) => view.phase === "Running" || Boolean(log?.error);

async function fetchLog(mine, route, show) {
  mine.request = new AbortController();
  const found = await get(["instances", ...route.key, "logs"], route.query, mine.request.signal).catch((error) => ({
    attempts: [],
    error,
  }));
  Object.assign(mine, { log: found, at: Date.now(), request: null });
  if (mine === state) show();
}

export function logs({ log, nodes = [], run }, route) {
  if (!log || !(log.attempts.length || log.error || nodes.some((node) => node.attempt))) return null;
  const choice = (text, changes, chosen) =>
    h("a", { href: route.with(changes), "data-key": text, "aria-current": chosen && "true" }, text);
  const tab = ({ pod, run, node, attempt }) =>
    choice(`${node} · run ${run} · attempt ${attempt}`, { pod, container: null }, pod === log.pod);
  const container = (name) => choice(name, { pod: log.pod, container: name }, name === log.container);
  const containers = log.attempts.find(({ pod }) => pod === log.pod)?.containers ?? [];
  return card(
    ["Logs", containers.length > 1 && h("div.choices", containers.map(container))],
    log.attempts.length > 0 && h("div.tabs", { "data-key": "tabs" }, log.attempts.map(tab)),
    log.cut && cutNotice(log, route),
    content(log, run),
  );
}

function content({ loading, error, text, pod, container, attempts }, run) {
  if (loading) return empty("Loading…");
  if (error) return notice(error);
  if (!pod) return empty(attempts.length ? `Run ${run} has no pod. The tabs have the earlier logs.` : "It has no pod.");
  const attributes = { "data-key": `${pod}/${container}`, tabindex: 0, role: "group", "aria-label": "Log text" };
  return text ? h("div.log", attributes, h("pre", text)) : empty("The log is empty.");
}

function cutNotice({ lines, pod, container }, route) {
  async function download() {
    const href = URL.createObjectURL(await getFile(["instances", ...route.key, "logs", "whole"], { pod, container }));
    h("a", { href, download: `${pod}-${container}.log` }).click();
    URL.revokeObjectURL(href);
  }
  const onclick = () => download().catch((error) => toast(error.message));
  return h(
    "p.cut",
    `The log is cut to its last ${count(lines, "line")}.`,
    h("button.small", { onclick }, "Download all of it"),
  );
}

// Only when another tab is chosen, so that a live update does not undo a person's own scrolling.
let revealed;

export function revealChosenTab() {
  const tab = document.querySelector(".tabs [aria-current]");
  const tabs = tab?.parentNode;
  if (tab && tab !== revealed) tabs.scrollLeft = tab.offsetLeft - (tabs.clientWidth - tab.clientWidth) / 2;
  revealed = tab;
}
