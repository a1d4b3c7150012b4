// One instance: why it is where it is, its gates, nodes, attempts and logs.

import { get, href } from "./api.js";
import { INSTANCE_ACTIONS, remedyButton, steer } from "./dialogs.js";
import { h } from "./dom.js";
import { keepsChanging, logOf, logs, revealChosenTab } from "./logs.js";
import {
  badge,
  blocksBadge,
  card,
  count,
  duration,
  elsewhere,
  facts,
  isAbout,
  jobLink,
  jobLinks,
  link,
  logLink,
  moment,
  planTime,
  table,
  toast,
} from "./parts.js";
import { isTimed } from "./runs.js";

const LINKED_KINDS = ["Job", "TaskGroup", "Backfill"]; // the link to one of these has only its name
const GATE_SIGNS = { passed: "✓", holding: "●", ended: "■", ahead: "" };

export async function load(route, show) {
  const view = await get(["instances", ...route.key]);
  return view.exists ? { ...view, log: logOf(view, route, show) } : view;
}

export const isLive = (view) => keepsChanging(view, view.log);
export const afterRender = revealChosenTab;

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
      view.late && badge("Late"),
      blocksBadge(view),
      h("span.grow"),
      view.actions.map(action),
    ),
    facts({
      Job: jobLinks([view.jobLink]),
      "Plan time": planTime(view.planTime),
      Due: view.dueTime !== view.planTime && planTime(view.dueTime),
      Run: view.run,
      Mode: view.mode && (view.decidedBy ? `${view.mode}, by ${view.decidedBy}` : view.mode),
      Started: moment(view.startedAt),
      Duration: duration(view.startedAt, view.endedAt),
      "Confirmed by": view.confirmedBy,
      "Forced by": view.forcedBy,
      "Log store": logLink(view.logURL, "Open the logs"),
    }),
    h(
      side.length ? "div.instance.columns" : "div.instance",
      h("div.stack", why(view), nodes(view), logs(view, route), earlierRuns(view)),
      h("div.stack", side),
    ),
  ];
}

const copy = (text) => navigator.clipboard.writeText(text).then(() => toast("Copied"));

function why({ why: { chain, remedies }, ...view }) {
  const step = (shown, index) =>
    h(
      "li",
      index > 0 && [LINKED_KINDS.includes(shown.kind) && h("span.muted", shown.kind), link(shown)],
      badge(shown.phase),
      h("span", shown.message),
    );
  const root = chain.length > 1 ? chain.at(-1) : view;
  const inHeading = (each) =>
    isAbout(each, view) && view.actions.includes(each.action) && !Object.keys(each.arguments).length;
  const remedy = (each) =>
    h(
      "li",
      h("span", each.purpose),
      h("code", each.command),
      h(
        "button.small.quiet",
        { "aria-label": `Copy the command: ${each.purpose}`, onclick: () => copy(each.command) },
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
  const earlier = (theirs, job, first) =>
    h("a", { href: href(["job", theirs, job], { day: first.slice(0, 10) }) }, "and those since ", planTime(first));
  const use = ({ job, namespace: theirs = namespace, runs, first, last, phase }) =>
    h(
      "li",
      runs ? link({ namespace: theirs, name: runs.at(-1).instance }) : [jobLink(theirs, job), planTime(last)],
      runs && h("span.muted", `run ${runs.at(-1).run}`),
      phase && badge(phase),
      first !== last && earlier(theirs, job, first),
    );
  return upstreams.length > 0 && card("Upstream runs used", h("ul.plain", upstreams.map(use)));
}

function nodes({ nodes = [] }) {
  const failure = ({ attempt, message }) => h("div.muted", `attempt ${attempt}: ${message}`);
  const unlisted = ([oldest]) =>
    oldest?.attempt > 1 && h("div.muted", `Not listed: ${count(oldest.attempt - 1, "earlier attempt")}. See the logs.`);
  const labelled = (name, content) => h("td", { "data-label": name }, content);
  const line = (node) =>
    h(
      "tr",
      { "data-key": node.name },
      h("td.subject", h("b", node.name)),
      labelled("after", node.after.join(", ") || null),
      h("td.tight", node.phase ? badge(node.phase) : h("span.muted", "not reached")),
      labelled("attempt", node.attempt),
      h("td.tight", null, duration(node.startedAt, node.finishedAt)),
      h(
        "td.wide",
        node.kept ? "kept from an earlier run" : (node.message ?? ""),
        node.retryAt && h("div.muted", "next attempt at ", moment(node.retryAt)),
        node.failures && [unlisted(node.failures), node.failures.map(failure)],
        node.outputs && h("div", h("code", JSON.stringify(node.outputs))),
      ),
    );
  return (
    nodes.length > 0 &&
    card("Nodes", table(["Node", "After", "State", "Attempt", "Duration", "Detail"], nodes.map(line)))
  );
}

function earlierRuns({ previousRuns = [] }) {
  const line = (run) =>
    h(
      "tr",
      h("td", { "data-label": "run" }, run.run),
      h("td", badge(run.phase)),
      h("td.tight", null, moment(run.startedAt ?? run.finishedAt)),
      h("td.tight", null, isTimed(run) && duration(run.startedAt, run.finishedAt)),
      h(
        "td.wide",
        run.message ?? run.reason,
        run.confirmedBy && `; confirmed by ${run.confirmedBy}`,
        run.forcedBy && `; forced by ${run.forcedBy}`,
      ),
    );
  const dropped = (previousRuns.at(-1)?.run ?? 0) - previousRuns.length;
  return (
    previousRuns.length > 0 &&
    card(
      "Earlier runs",
      table(["Run", "Result", "When", "Duration", "Detail"], previousRuns.toReversed().map(line)),
      dropped > 0 && h("footer.muted", `Not listed: ${count(dropped, "run")} beyond the Job's retention.runs.`),
    )
  );
}
