// Every change is asked for in a dialog, which stays open to show a refusal.

import { href, post } from "./api.js";
import { h, update } from "./dom.js";
import { cells, count, notice, planTime, table, toast } from "./parts.js";
import { stale } from "./stale.js";

function ask({ title, text, fields = [], button, danger, submit, oninput }) {
  const dialog = document.querySelector("dialog");
  const outcome = h("div");
  const go = h(danger ? "button.danger" : "button.primary", { type: "submit" }, button);
  const back = h("button", { type: "button", autofocus: true, onclick: () => dialog.close() }, "Back");
  async function onsubmit(event) {
    event.preventDefault();
    go.disabled = true;
    try {
      await submit(new FormData(form));
      dialog.close();
    } catch (error) {
      update(outcome, notice(error));
      go.disabled = false;
    }
  }
  const form = h("form", { onsubmit, oninput }, h("h2", title), h("p", text), fields, outcome, h("footer", back, go));
  dialog.replaceChildren(form);
  dialog.showModal();
  return { form, outcome, go };
}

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

function rerunFields(nodes, { downstream, skipNodes = [] }) {
  const starts = [
    ["", "the nodes that did not succeed"],
    ["*", "every node"],
    ...nodes.map((n) => [n, `${n} and after`]),
  ];
  return [
    nodes.length > 1 && field("Redo", select("fromNode", starts)),
    skipNodes.map((node) => check("skipNodes", `Pass over node ${node}`, true, node)),
    check("downstream", "Also rerun everything that depends on it", downstream),
    check("ignoreDependencies", "Do not wait for upstream Jobs"),
  ];
}

export function steer(action, { namespace, name, run, declaredNodes = [] }, preset = {}) {
  const { button, ...wording } = INSTANCE_ACTIONS[action];
  async function submit(data) {
    const { backfill } = await post(["instances", namespace, name, action], {
      run,
      note: noteIn(data),
      fromNode: data.get("fromNode") || null,
      skipNodes: data.getAll("skipNodes"),
      downstream: data.has("downstream"),
      ignoreDependencies: data.has("ignoreDependencies"),
    });
    toast(backfill ? `Backfill ${backfill} created` : `${button}: sent for ${name}`);
    if (backfill) location.hash = href(["backfills"]);
  }
  const fields = [action === "rerun" && rerunFields(declaredNodes, preset), noteField()];
  ask({ title: `${button}: ${name}`, button, fields, submit, ...wording });
}

export function start({ namespace, name, parameters }) {
  async function submit(data) {
    const { instance } = await post(["jobs", namespace, name, "run"], { parameters: parametersIn(data) });
    toast(`${instance} created`);
    location.hash = href(["instance", namespace, instance]);
  }
  const text = "It runs once, outside its schedule. Such a run neither waits for dependencies nor satisfies them.";
  ask({ title: `Run now: ${name}`, text, button: "Run now", fields: [parameterFields(parameters)], submit });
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
  const submit = () => post([kind, namespace, name, action]).then(() => toast(`${button}: sent for ${name}`));
  ask({ title: `${button}: ${name}`, text, button, danger: action === "cancel", submit });
}

export function backfill({ namespace, name, parameters = [] }, { from, to }) {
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
  let asked = 0;
  async function preview() {
    const mine = ++asked;
    go.disabled = true; // nothing is created that has not been previewed
    const found = await post(["previews", namespace], specOf(new FormData(form))).catch((error) => error);
    if (mine !== asked) return;
    update(outcome, found instanceof Error ? notice(found) : "toForce" in found ? forcePreviewOf(found) : previewOf(found));
    go.disabled = !found.toRun && !found.toForce;
    go.textContent = found.toRun ? `Run ${count(found.toRun, "period")}` : "Run";
    if (found.toForce) go.textContent = `Mark ${count(found.toForce, "period")} succeeded`;
  }
  async function submit(data) {
    toast(`Backfill ${(await post(["backfills", namespace], specOf(data))).backfill} created`);
    location.hash = href(["backfills"]);
  }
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
    check("forceSuccess", "Run nothing: mark the periods as succeeded"),
    parameterFields(parameters),
    noteField(),
  ];
  const text = "Plan dates or times in the Job's zone, both ends included.";
  const { form, outcome, go } = ask({
    title: `Backfill: ${name}`,
    text,
    fields,
    button: "Run",
    submit,
    oninput: ({ target }) => target.name !== "note" && preview(),
  });
  preview();
}

function previewOf(preview) {
  const { jobs, total, toRun, unlistedNamespaces } = preview;
  if (!total) return h("p.muted", "The range holds no period up to now.");
  const line = (job) => h("tr", cells(job.job, planTime(job.first), planTime(job.last), job.toRun, job.kept));
  return h(
    "div.preview",
    table(["Job", "First", "Last", "To run", "Kept"], jobs.map(line)),
    !toRun && h("p.muted", "Every period is kept. Choose Rerun all to redo them."),
    jobs.some((job) => job.needsConfirmation && job.toRun) && h("p.muted", "Runs will wait for their confirmations."),
    stale(preview),
    unlistedNamespaces.length > 0 &&
      h("p.muted", "More may be left stale, in namespaces whose Jobs you may not list."),
  );
}

function forcePreviewOf({ jobs, total, toForce }) {
  if (!total) return h("p.muted", "The range holds no period up to now.");
  const line = (job) => h("tr", cells(job.job, planTime(job.first), planTime(job.last), job.toForce, job.kept));
  const effect =
    "They are marked in your name, and their dependants then start without their work. " +
    "A run that is under way goes on, and is marked only if it does not succeed.";
  return h(
    "div.preview",
    table(["Job", "First", "Last", "To mark", "Kept"], jobs.map(line)),
    h("p.muted", toForce ? effect : "Every period has succeeded."),
  );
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
    INSTANCE_ACTIONS[action].button,
    () => steer(action, target, remedy.arguments),
  ];
  return h("button.small", { onclick, title: remedy.command, "data-key": remedy.command }, text + suffix);
}
