// A Job's last runs: a chart of their durations, and a list with who steered each.

import { href } from "./api.js";
import { h } from "./dom.js";
import { badge, card, count, duration, empty, label, link, logLink, moment, span, table, tone } from "./parts.js";

const CHARTED = 100;
const [LEFT, TOP, HEIGHT, BOTTOM] = [58, 16, 130, 24];
const FEWEST_SLOTS = 30; // so that a few runs do not become wide blocks
const TICK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const PEOPLE = { forcedBy: "forced", canceledBy: "canceled", confirmedBy: "confirmed", rerunBy: "rerun" };

const secondsOf = (run) => Math.max(0, (new Date(run.finishedAt) - new Date(run.startedAt)) / 1000);
const stateOf = (run) => (run.reason === "DryRun" ? "DryRun" : run.phase);
// A forced run ends when it is forced, which may be long after its work did.
export const isTimed = (run) => run.startedAt && !["DryRun", "Forced"].includes(run.reason);
const keyOf = (run) => `${run.instance}/${run.run}/${run.finishedAt}`;

export function runsCard(namespace, runs, kept) {
  if (!runs.length) return card("Runs", empty("No run is on record."));
  const timed = runs.filter(isTimed).slice(-CHARTED);
  const error = runs.find((run) => run.logURLError)?.logURLError;
  const headers = ["Instance", "Run", "Result", "Started", "Duration", "By", "Note", ""];
  const lines = runs.toReversed().map((run) => line(namespace, run));
  return card(
    ["Runs", h("span.muted", timed.length > 0 && summary(timed))],
    timed.length > 0 && chart(namespace, timed),
    h("div.runs", table(headers, lines)),
    runs.length >= kept &&
      h(
        "footer.muted",
        `Only the last ${count(kept, "run")} are kept (retention.runs). The month above has earlier periods.`,
      ),
    error && h("footer.muted", error),
  );
}

function summary(runs) {
  const sorted = runs.map(secondsOf).sort((a, b) => a - b);
  const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  const which = `${runs.length === CHARTED ? "the last " : ""}${count(runs.length, "timed run")}`;
  return `${which}: median ${span(median)}, longest ${span(sorted.at(-1))}`;
}

// Widths are percentages, so the chart fills its card and its text keeps its size.
function chart(namespace, runs) {
  const longest = Math.max(1, ...runs.map(secondsOf));
  const step = TICK_STEPS.find((each) => longest / each <= 4) ?? Math.ceil(longest / 4 / 86400) * 86400;
  const ticks = Array.from({ length: Math.ceil(longest / step) + 1 }, (_, index) => index * step);
  const y = (seconds) => TOP + HEIGHT * (1 - seconds / ticks.at(-1));
  const slot = 100 / Math.max(runs.length, FEWEST_SLOTS);
  const tick = (seconds) => [
    h("svg:line", { x1: 0, x2: "100%", y1: y(seconds), y2: y(seconds) }),
    h("text", { x: -8, y: y(seconds) + 4, "text-anchor": "end" }, span(seconds).replace(/ 0[sm]$/, "")),
  ];
  function column(run, index) {
    const height = Math.max(2, y(0) - y(secondsOf(run)));
    const text = `${run.instance}, run ${run.run}: ${label(run.phase).toLowerCase()}, ${span(secondsOf(run))}`;
    const sign = { x: `${(index + 0.5) * slot}%`, y: y(0) - height - 3, "text-anchor": "middle" };
    return h(
      "svg:a",
      // The list below has the same links, so the keyboard need not pass through every bar.
      { href: href(["instance", namespace, run.instance]), tabindex: -1, "data-tone": tone(run.phase) },
      h("title", text),
      h("rect", { x: `${(index + 0.15) * slot}%`, width: `${slot * 0.7}%`, y: y(0) - height, height, rx: 1.5 }),
      run.phase !== "Succeeded" && h("text", sign, run.phase === "Failed" ? "✕" : "–"),
    );
  }
  const day = (run) => new Date(run.startedAt).toLocaleString("sv").slice(0, 16);
  const base = y(0) + BOTTOM - 7;
  const described = `Durations, oldest first, of ${summary(runs)}. The table below lists each run.`;
  return h(
    "div.durations",
    { style: { paddingLeft: `${LEFT}px` } },
    h(
      "svg",
      { role: "img", "aria-label": described, width: "100%", height: TOP + HEIGHT + BOTTOM },
      ticks.map(tick),
      runs.map(column),
      h("text", { x: 0, y: base }, day(runs[0])),
      runs.length * slot > 30 &&
        h("text", { x: `${runs.length * slot}%`, y: base, "text-anchor": "end" }, day(runs.at(-1))),
    ),
  );
}

function line(namespace, run) {
  const people = Object.entries(PEOPLE).filter(([field]) => run[field]);
  const nodes = Object.entries(run.nodes ?? {}).map(([name, seconds]) => `${name}: ${span(seconds)}`);
  return h(
    "tr",
    { "data-key": keyOf(run) },
    h(
      "td.tight",
      link({ namespace, name: run.instance }),
      run.periods > 1 && h("span.muted", ` and ${(run.periods - 1).toLocaleString("en")} before`),
    ),
    h("td", null, run.run),
    h("td.tight", { title: run.reason }, badge(stateOf(run))),
    h("td.tight", null, moment(run.startedAt)),
    h("td.tight", { title: nodes.join("\n") }, isTimed(run) && duration(run.startedAt, run.finishedAt)),
    h(
      "td.tight",
      people.map(([field, verb]) => h("div", h("span.muted", `${verb} by `), run[field])),
    ),
    h("td.wide", null, run.note),
    h("td.tight.right", null, logLink(run.logURL, "Logs")),
  );
}
