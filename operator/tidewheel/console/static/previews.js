// What a dialog says will happen.

import { h } from "./dom.js";
import { badge, cells, count, planTime, table } from "./parts.js";
import { stale } from "./stale.js";

const RUN_MODES = {
  DryRun: "It is a dry run, which starts no pod",
  Skip: "It is skipped, and starts no pod",
  Fails: "It fails, since a rule cannot be evaluated",
  Unknown: "Its rules decide by its upstream's result whether it runs",
};
const NODE_MODES = { Kept: "kept from the last run", PassedOver: "passed over", DryRun: "dry run", Skip: "skipped" };

const remark = (...text) => h("p.muted", ...text);

function values(name, entries) {
  const entry = ([term, ...description]) => h("div", h("dt", term), h("dd", null, description));
  return entries.length > 0 && h("dl.values", { "aria-label": name, tabindex: 0 }, entries.map(entry));
}

function parametersOf({ parameters = {}, expressions = {} }) {
  return values("Values", [
    ...Object.entries(parameters).map(([name, value]) => [name, value ? h("code", value) : h("span.muted", "empty")]),
    ...Object.entries(expressions).map(([name, text]) => [name, h("span.muted", "not known yet: "), h("code", text)]),
  ]);
}

function nodeEntry({ name, mode, when, image, command }) {
  if (mode in NODE_MODES) return [`node ${name}`, h("span.muted", NODE_MODES[mode])];
  return [`node ${name}`, when && h("span.muted", `if ${when}: `), h("code", `${image} ${command}`)];
}

function comingRun(run, time) {
  const cause = run.decidedBy && run.decidedBy !== "mode" ? `, by ${run.decidedBy}` : "";
  return [
    h("h3", "What will run, for ", planTime(time)),
    run.mode in RUN_MODES && h("p.warning", `${RUN_MODES[run.mode]}${cause}.`),
    parametersOf(run),
    values("Nodes", run.nodes?.map(nodeEntry) ?? []),
    run.skipNodes?.length > 0 && remark(`It passes over ${run.skipNodes.join(", ")}.`),
    run.rerunFrom && remark(`It redoes from ${run.rerunFrom}.`),
    run.ignoreDependencies && remark("It does not wait for upstream Jobs."),
    run.incomplete && h("p.warning", `No more can be shown: ${run.incomplete}`),
  ];
}

export function runPreview(shown) {
  return [
    shown.phase && h("p", `Run ${shown.run}: `, badge(shown.phase), " ", shown.message),
    shown.willRun ? comingRun(shown.willRun, shown.planTime) : parametersOf(shown),
  ];
}

export function backfillPreview(preview) {
  const { jobs, total, toRun, toForce, remarks, unlistedNamespaces } = preview;
  if (!total) return remark("The range holds no period up to now.");
  const forces = "toForce" in preview;
  const line = (job) =>
    h("tr", cells(job.job, planTime(job.first), planTime(job.last), job.toForce ?? job.toRun, job.kept));
  const periods = table(["Job", "First", "Last", forces ? "To mark" : "To run", "Kept"], jobs.map(line));
  if (forces) {
    const effect =
      "They are marked in your name, and their dependants then start without their work. " +
      "A run that is under way goes on, and is marked only if it does not succeed.";
    return [periods, remark(toForce ? effect : "Every period has succeeded.")];
  }
  const first = (job) => {
    const shown = parametersOf(job);
    return shown && [h("h3", `${job.job}, in its first period to run`), shown];
  };
  return [
    periods,
    !toRun && remark("Every period is kept. Choose Rerun all to redo them."),
    remarks.map((text) => h("p.warning", text)),
    jobs.map(first),
    stale(preview),
    unlistedNamespaces.length > 0 && remark("More may be left stale, in namespaces whose Jobs you may not list."),
  ];
}

export function backfillLabel({ toRun, toForce }) {
  if (toForce) return `Mark ${count(toForce, "period")} succeeded`;
  return toRun ? `Run ${count(toRun, "period")}` : "Run";
}
