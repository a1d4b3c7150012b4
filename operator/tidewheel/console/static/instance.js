// One instance: why it is where it is, its gates, nodes, attempts and logs.

import { get } from "./api.js";
import { INSTANCE_ACTIONS, remedyButton, steer } from "./dialogs.js";
import { h } from "./dom.js";
import {
  badge,
  card,
  cells,
  duration,
  elsewhere,
  empty,
  facts,
  jobLink,
  link,
  logLink,
  moment,
  notice,
  planTime,
  table,
  toast,
} from "./parts.js";

const GATE_SIGNS = { passed: "✓", holding: "●", ended: "■", ahead: "" };
const LOG_PAUSE = 2000;
let log = {};

export async function load(route) {
  const view = await get(["instances", ...route.key]);
  if (!view.exists) return view;
  // Logs come from the cluster, so a change to some other object does not fetch them again.
  const subject = JSON.stringify([route.key, route.query, view.run, view.phase, view.nodes]);
  if (subject !== log.subject || (isLive(view) && Date.now() - log.at > LOG_PAUSE)) {
    const found = await get(["instances", ...route.key, "logs"], route.query).catch((error) => ({
      attempts: [],
      error,
    }));
    log = { subject, at: Date.now(), found };
  }
  return { ...view, log: log.found };
}

export const isLive = (view) => view.phase === "Running";

export function render(view, route) {
  const action = (name, index) =>
    h(
      index || view.phase === "Succeeded" || !view.why.needsAction || view.why.chain.length > 1
        ? "button"
        : "button.primary",
      { onclick: () => steer(name, view), "data-key": name },
      INSTANCE_ACTIONS[name].button,
    );
  const side = [gates(view), parameters(view), upstreams(view)].filter(Boolean);
  return [
    h(
      "div.heading",
      h("h1", elsewhere(view.namespace), view.name),
      badge(view.state),
      ["InternalError", "RequestsFailing"].includes(view.reason) && badge("NotReady"),
      view.late && badge("Late"),
      h("span.grow"),
      view.actions.map(action),
    ),
    facts({
      Job: jobLink(view.namespace, view.job),
      "Plan time": planTime(view.planTime),
      Due: view.dueTime !== view.planTime && planTime(view.dueTime),
      Run: view.run,
      Mode: view.mode && (view.decidedBy ? `${view.mode}, by ${view.decidedBy}` : view.mode),
      Started: moment(view.startedAt),
      Duration: duration(view.startedAt, view.finishedAt),
      "Confirmed by": view.confirmedBy,
      "Forced by": view.forcedBy,
      "Log store": logLink(view.logURL, "Open the logs"),
    }),
    h(
      side.length ? "div.columns" : "div",
      h("div.stack", why(view), nodes(view), logs(view, route), earlierRuns(view)),
      h("div.stack", side),
    ),
  ];
}

function why({ why: { chain, remedies }, ...view }) {
  const step = (shown, index) =>
    h(
      "li",
      index > 0 && [shown.kind !== "JobInstance" && h("span.muted", shown.kind), link(shown)],
      badge(shown.phase),
      h("span", shown.message),
    );
  const root = chain.length > 1 ? chain.at(-1) : view;
  const inHeading = (each) =>
    root === view && view.actions.includes(each.action) && !Object.keys(each.arguments).length;
  const remedy = (each) =>
    h(
      "li",
      h("span", each.purpose),
      h("code", { title: each.command }, each.command),
      h(
        "button.small.quiet",
        { onclick: () => navigator.clipboard.writeText(each.command).then(() => toast("Copied")) },
        "Copy",
      ),
      (!inHeading(each) && remedyButton(each, root, root === view ? "" : " root")) || h("span"),
    );
  return card(
    chain.length > 1 ? "Why it waits" : "Status",
    h("ol.chain", chain.map(step)),
    remedies.length > 0 && h("ul.remedies", remedies.map(remedy)),
  );
}

function gates({ gates = [] }) {
  const gate = ({ name, state }) =>
    h("li", { "data-state": state }, h("i", GATE_SIGNS[state]), name, state !== "ahead" && h("small", state));
  return gates.length > 0 && card("Gates", h("ol.gates", gates.map(gate)));
}

function parameters({ parameters = {} }) {
  return Object.keys(parameters).length > 0 && card("Parameters", facts(parameters));
}

function upstreams({ upstreams = [], namespace }) {
  const use = ({ job, namespace: theirs = namespace, runs, last, phase }) =>
    h(
      "li",
      runs ? link({ namespace: theirs, name: runs.at(-1).instance }) : [jobLink(theirs, job), planTime(last)],
      runs && h("span.muted", `run ${runs.at(-1).run}`, runs.length > 1 && `, and ${runs.length - 1} before`),
      phase && badge(phase),
    );
  return upstreams.length > 0 && card("Upstream runs used", h("ul.plain", upstreams.map(use)));
}

function nodes({ nodes = [] }) {
  const failure = ({ attempt, message }) => h("div.muted", `attempt ${attempt}: ${message}`);
  const line = (node) =>
    h(
      "tr",
      { "data-key": node.name },
      h("td.tight", h("b", node.name)),
      h("td.muted", node.after.join(", ")),
      h("td.tight", node.phase ? badge(node.phase) : h("span.muted", "not reached")),
      cells(node.attempt, duration(node.startedAt, node.finishedAt)),
      h(
        "td.wide",
        node.kept ? "kept from an earlier run" : (node.message ?? ""),
        node.retryAt && h("div.muted", "next attempt at ", moment(node.retryAt)),
        node.failures?.map(failure),
        node.outputs && h("div", h("code", JSON.stringify(node.outputs))),
      ),
    );
  return (
    nodes.length > 0 &&
    card("Nodes", table(["Node", "After", "State", "Attempt", "Duration", "Detail"], nodes.map(line)))
  );
}

function logs({ log, nodes = [] }, route) {
  if (!log || !(log.attempts.length || log.error || nodes.some((node) => node.attempt))) return null;
  const tab = ({ pod, run, node, attempt }) =>
    h(
      "a",
      { href: route.with({ pod, container: null }), title: pod, "aria-current": pod === log.pod && "true" },
      `${node} · run ${run} · attempt ${attempt}`,
    );
  const containers = log.attempts.find(({ pod }) => pod === log.pod)?.containers ?? [];
  const container = (name) =>
    h(
      "a",
      { href: route.with({ pod: log.pod, container: name }), "aria-current": name === log.container && "true" },
      name,
    );
  const lines = log.text?.split("\n").length;
  return card(
    [
      "Logs",
      lines > log.lines && h("span.muted", `the last ${log.lines} lines`),
      containers.length > 1 && h("div.choices", containers.map(container)),
    ],
    log.attempts.length > 0 && h("div.tabs", log.attempts.map(tab)),
    log.error
      ? notice(log.error)
      : log.text
        ? h("div.log", { "data-key": log.pod, tabindex: 0 }, h("pre", log.text))
        : empty(log.pod ? "The log is empty." : "It has no pod."),
  );
}

function earlierRuns({ previousRuns = [] }) {
  const line = (run) =>
    h(
      "tr",
      cells(run.run, badge(run.phase)),
      h("td.tight", null, moment(run.startedAt ?? run.finishedAt)),
      h("td.tight", null, duration(run.startedAt, run.finishedAt)),
      h(
        "td.wide",
        run.message,
        run.confirmedBy && `; confirmed by ${run.confirmedBy}`,
        run.forcedBy && `; forced by ${run.forcedBy}`,
      ),
    );
  return (
    previousRuns.length > 0 &&
    card("Earlier runs", table(["Run", "Result", "When", "Duration", "Detail"], previousRuns.toReversed().map(line)))
  );
}
