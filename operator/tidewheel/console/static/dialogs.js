// The dialog for each change that the console can make.

import { href } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { toast } from "./parts.js";
import { backfillLabel, backfillPreview, runPreview } from "./previews.js";

const field = (text, input) => h("label.field", h("span", text), input);

const noteField = () =>
  field("Note", h("input", { name: "note", maxlength: 256, placeholder: "why, for the history", autocomplete: "off" }));
const noteIn = (data) => data.get("note").trim() || null;

function check(name, text, checked = false, value = "on") {
  return h("label.check", h("input", { type: "checkbox", name, checked, value }), text);
}

function select(name, options) {
  return h(
    "select",
    { name },
    options.map(([value, text]) => h("option", { value }, text)),
  );
}

function parameterFields(names) {
  const input = (name) => h("input", { name: `parameter:${name}`, placeholder: "the Job's own value" });
  return (
    names.length > 0 &&
    h(
      "details",
      h("summary", "Parameters"),
      names.map((name) => field(name, input(name))),
    )
  );
}

function parametersIn(data) {
  const given = [...data].filter(([name, value]) => name.startsWith("parameter:") && value);
  return Object.fromEntries(given.map(([name, value]) => [name.slice("parameter:".length), value]));
}

export const INSTANCE_ACTIONS = {
  confirm: { button: "Confirm", text: "This run may then start. The confirmation is recorded in your name." },
  rerun: { button: "Rerun", text: "It runs with the Job as it is now. Nodes that succeeded are kept, unless all did." },
  "force-success": {
    button: "Force success",
    text: "Its pods are stopped and it is marked succeeded, in your name. Its dependants then start without its work.",
    danger: true,
  },
  cancel: { button: "Cancel run", text: "Its pods are stopped, and it ends as Canceled.", danger: true },
};

function rerunFields({ downstream, skipNodes = [] }) {
  const starts = [
    ["", "the nodes that did not succeed"],
    ["*", "every node"],
  ];
  const offered = [
    field("Redo", select("fromNode", starts)),
    check("downstream", "Also rerun everything that depends on it", downstream),
  ];
  offered[0].hidden = true;
  offered[1].hidden = !downstream;
  return [
    offered,
    skipNodes.map((node) => h("input", { type: "hidden", name: "skipNodes", value: node })),
    check("ignoreDependencies", "Do not wait for upstream Jobs"),
  ];
}

// Offers only what would be accepted. A rerun with downstream is a Backfill, which cannot choose nodes.
function offerRerunChoices({ elements: { fromNode, downstream, skipNodes } }, { willRun, allowsDownstream }) {
  const nodeOptions = () => [...fromNode.options].slice(2);
  if (willRun?.nodes?.length > 1 && !nodeOptions().length) {
    fromNode.append(...willRun.nodes.map(({ name }) => h("option", { value: name }, `${name} and after`)));
    fromNode.parentElement.hidden = false;
  }
  if (allowsDownstream && !skipNodes) downstream.parentElement.hidden = false;
  for (const option of nodeOptions()) option.disabled = downstream.checked;
  downstream.disabled = nodeOptions().some((option) => option.selected);
}

function instanceAction(action, { skipNodes } = {}) {
  if (!skipNodes?.length) return INSTANCE_ACTIONS[action];
  const text = "It goes on as a new run, with the Job as it is now.";
  return { button: `Go on without ${skipNodes.join(", ")}`, text };
}

export function steer(action, { namespace, name, run }, preset = {}) {
  const { button, ...wording } = instanceAction(action, preset);
  const request = (data) => [
    ["instances", namespace, name, action],
    {
      run,
      note: noteIn(data),
      fromNode: data.get("fromNode") || null,
      skipNodes: data.getAll("skipNodes"),
      downstream: data.has("downstream"),
      ignoreDependencies: data.has("ignoreDependencies"),
    },
  ];
  function show(preview, form) {
    run ??= preview.run; // the dialog stays with the run that it first showed
    if (action === "rerun") offerRerunChoices(form, preview);
    return { content: "jobs" in preview ? backfillPreview(preview) : runPreview(preview) };
  }
  function done(written, data) {
    if (data.has("downstream")) showBackfill(written);
    else toast(`${button}: sent for ${name}`);
  }
  const fields = [action === "rerun" && rerunFields(preset), noteField()];
  ask({ title: `${button}: ${name}`, button, fields, request, show, done, ...wording });
}

const showRun = (preview) => ({ content: runPreview(preview) });

function showBackfill(name) {
  toast(`Backfill ${name} created`);
  location.hash = href(["backfills"]);
}

export function start({ namespace, name, parameters }) {
  const request = (data) => [["jobs", namespace, name, "run"], { parameters: parametersIn(data) }];
  function done(instance) {
    toast(`${instance} created`);
    location.hash = href(["instance", namespace, instance]);
  }
  const text = "It runs once, outside its schedule. Such a run neither waits for dependencies nor satisfies them.";
  const fields = [parameterFields(parameters)];
  ask({ title: `Run now: ${name}`, text, button: "Run now", fields, request, show: showRun, done });
}

const SWITCHES = {
  jobs: {
    suspend: ["Suspend", "New periods are recorded as Missed until it is resumed. Instances that are due go on."],
    resume: ["Resume", "It goes on with its next period. A backfill runs those that were missed."],
  },
  backfills: {
    suspend: ["Suspend", "It starts nothing more until it is resumed."],
    resume: ["Resume", "It goes on where it stopped."],
    cancel: ["Cancel backfill", "Its running periods are stopped, and the others are not run."],
  },
};

export function change(kind, action, { namespace, name }) {
  const [button, text] = SWITCHES[kind][action];
  const request = () => [[kind, namespace, name, action], {}];
  const done = () => toast(`${button}: sent for ${name}`);
  ask({ title: `${button}: ${name}`, text, button, danger: action === "cancel", request, show: showRun, done });
}

export function backfill({ namespace, name, parameters = [] }, { from, to, forceSuccess }) {
  const specOf = (data) => ({
    jobs: [name],
    ranges: [{ from: data.get("from").trim(), to: data.get("to").trim() }],
    existing: data.get("existing"),
    concurrency: data.get("concurrency") ? Number(data.get("concurrency")) : null,
    downstream: data.has("downstream"),
    stopOnFailure: data.has("stopOnFailure"),
    ignoreDependencies: data.has("ignoreDependencies"),
    forceSuccess: data.has("forceSuccess"),
    parameters: parametersIn(data),
    note: noteIn(data),
  });
  const request = (data) => [["backfills", namespace], specOf(data)];
  const show = (preview) => ({
    content: backfillPreview(preview),
    label: backfillLabel(preview),
    isEmpty: !preview.toRun && !preview.toForce,
  });
  const existing = [
    ["RerunUnsuccessful", "Rerun the unsuccessful"],
    ["Rerun", "Rerun all"],
    ["Keep", "Keep all"],
  ];
  const concurrency = h("input", {
    name: "concurrency",
    type: "number",
    min: 1,
    max: 128,
    placeholder: "the Job's limit",
  });
  const fields = [
    h(
      "div.pair",
      field("From", h("input", { name: "from", value: from })),
      field("To", h("input", { name: "to", value: to })),
    ),
    h("div.pair", field("Periods that have run", select("existing", existing)), field("At once", concurrency)),
    check("downstream", "Also run everything that depends on these periods"),
    check("stopOnFailure", "Stop at the first failure"),
    check("ignoreDependencies", "Do not wait for upstream Jobs"),
    check("forceSuccess", "Run nothing: mark the periods as succeeded", forceSuccess),
    parameterFields(parameters),
    noteField(),
  ];
  const text = "Plan dates or times in the Job's zone, both ends included.";
  ask({ title: `Backfill: ${name}`, text, fields, button: "Run", request, show, done: showBackfill });
}

// The button for a remedy, if the console can carry it out. `subject` is what the page knows of its object.
export function remedyButton(remedy, subject, suffix = "") {
  const { action, namespace, name } = remedy;
  if (!action) return null;
  const target = { namespace, name, ...(subject.name === name && subject.namespace === namespace ? subject : {}) };
  const others = {
    backfill: ["Backfill", () => backfill(target, remedy.arguments)],
    resume: ["Resume", () => change("jobs", "resume", target)],
  };
  const [text, onclick] = others[action] ?? [
    instanceAction(action, remedy.arguments).button,
    () => steer(action, target, remedy.arguments),
  ];
  return h("button.small", { onclick, title: remedy.command, "data-key": remedy.command }, text + suffix);
}
