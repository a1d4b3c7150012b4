// What the pages share: states, times, links, tables and notices.

import { href } from "./api.js";
import { h } from "./dom.js";

export const session = {};

// Gravest first: a cell that holds several periods takes the look of the first. Each has a sign beside its colour.
const STATES = {
  Blocking: ["bad", "!", "Blocks others"],
  NotReady: ["bad", "!", "Not ready"],
  Stuck: ["bad", "!"],
  Missing: ["bad", "?"],
  Unusable: ["bad", "!"],
  Forbidden: ["warn", "?"],
  Failed: ["bad", "✕"],
  Interrupted: ["warn", "–"],
  Paused: ["warn", "II"],
  WaitingConfirmation: ["ask", "?", "Needs confirmation"],
  Unconfirmed: ["ask", "?", "Needs confirmation"],
  Blocked: ["warn", "!"],
  Closed: ["warn", "!"],
  Late: ["warn", "!"],
  DaysMissing: ["warn", "!", "Days missing"],
  Retrying: ["warn", "↻"],
  Running: ["run", "▸"],
  Starting: ["run", "▸"],
  Waiting: ["wait", "…"],
  Queued: ["wait", "…"],
  Pending: ["wait", "…"],
  Suspended: ["wait", "II"],
  Canceled: ["off", "–"],
  Missed: ["off", "∅"],
  Skipped: ["off", "»"],
  Unknown: ["off", "?"],
  Succeeded: ["good", ""],
  DryRun: ["dry", "", "Dry run"],
  NothingToRun: ["off", "", "Nothing to run"],
  Scheduled: ["plan", ""],
  Planned: ["plan", ""],
  NotRun: ["none", "", "Not run"],
};

export const tone = (state) => STATES[state]?.[0] ?? "off";
export const sign = (state) => STATES[state]?.[1] ?? "";
export const label = (state) => STATES[state]?.[2] ?? state;
export const byGravity = (counts) => Object.keys(STATES).filter((state) => state in counts);
export const tallyText = (counts) =>
  byGravity(counts)
    .map((s) => `${counts[s]} ${label(s).toLowerCase()}`)
    .join(", ");
export const badge = (state, text = label(state)) => h("span.badge", { "data-tone": tone(state) }, text);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const sum = (counts) => Object.values(counts).reduce((a, b) => a + b, 0);
export const blocksBadge = ({ blocks }) => blocks > 0 && badge("Blocking", `Blocks ${blocks.toLocaleString("en")}`);
export const jobFlags = (job) => [
  job.problem && badge("NotReady"),
  job.suspended && badge("Suspended"),
  blocksBadge(job),
];

// Each state's share of a whole, from the left in the order given. The state named `blocking` is drawn in red.
export function bar(counts, order = Object.keys(counts), blocking = null) {
  const share = (s) => h("i", { "data-tone": tone(s === blocking ? "Blocking" : s), style: { flexGrow: counts[s] } });
  return h("span.bar", order.filter((state) => counts[state]).map(share));
}

// A plan time stays in its Job's zone. Other times are in the viewer's.
export const planTime = (text) => text && h("time", { title: text }, text.slice(0, 16).replace("T", " "));
export const localDate = (date) => date.toLocaleDateString("sv");
export const moment = (text) => text && h("time", { title: text }, new Date(text).toLocaleString("sv"));
export const dayPart = (day, format) => new Date(`${day}T12:00`).toLocaleDateString("en", format);

export function duration(from, to) {
  if (!from) return null;
  return span(((to ? new Date(to) : Date.now()) - new Date(from)) / 1000);
}

export function span(exact) {
  const seconds = Math.max(0, Math.round(exact));
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return hours ? `${hours}h ${minutes}m` : minutes ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

const PAGES = { JobInstance: "instance", Job: "job" };
const LISTS = { TaskGroup: "queues", Backfill: "backfills" };

export function link({ kind = "JobInstance", namespace, name }) {
  if (!(kind in LISTS || kind in PAGES)) return h("span.name", elsewhere(namespace), `${kind} ${name}`);
  const address = kind in LISTS ? href([LISTS[kind]]) : href([PAGES[kind], namespace, name]);
  return h("a.name", { href: address, title: name }, elsewhere(namespace), name);
}

// The address comes from a Job's spec, so any scheme that could run a script or open a program stays text.
export function logLink(address, text) {
  if (!address) return null;
  if (!/^https?:\/\//i.test(address)) return h("code.address", { title: address }, address);
  return h("a", { href: address, target: "_blank", rel: "noopener noreferrer", title: address }, text);
}

export const isAbout = (remedy, { namespace, name }) => remedy?.namespace === namespace && remedy.name === name;
export const jobLink = (namespace, name) => link({ kind: "Job", namespace, name });
export const jobLinks = (jobs) =>
  jobs.map((job, index) => [
    index > 0 && ", ",
    jobLink(job.namespace, job.name),
    job.blocks > 0 && " ",
    blocksBadge(job),
  ]);
export const elsewhere = (namespace) => namespace !== session.namespace && h("span.muted", `${namespace}/`);

export function table(headers, rows) {
  return h(
    "div.scroll",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          headers.map((text) => h("th", text)),
        ),
      ),
      h("tbody", rows),
    ),
  );
}

// One period in a list: its state, whether it blocks others, and its reason.
export function periodItem(period, ...details) {
  const isPlain = ["Succeeded", "DryRun", "Planned", "Scheduled"].includes(period.state) && !period.late;
  return h(
    "li",
    { "data-key": period.name },
    link(period),
    badge(period.state),
    period.late && badge("Late"),
    blocksBadge(period),
    (period.blocks > 0 || !isPlain) && h("span", period.message),
    details,
  );
}

export const cells = (...contents) => contents.map((content) => h("td", null, content));
export const empty = (text) => h("p.empty", text);

export function card(title, ...content) {
  return h("section.card", { "aria-label": [title].flat()[0] }, h("h2", null, title), content);
}

export function facts(entries) {
  const known = Object.entries(entries).filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    known.map(([name, value]) => h("div", h("dt", name), h("dd", null, value))),
  );
}

export function pager(route, { page, pageSize, total }, scope = {}) {
  if (total <= pageSize) return null;
  const last = Math.min(total, (page + 1) * pageSize);
  return h(
    "div.pager",
    h("span.muted", `${page * pageSize + 1}–${last} of ${total.toLocaleString("en")}`),
    h("a.button", { href: page > 0 && route.with({ ...scope, page: page - 1 }) }, "Previous"),
    h("a.button", { href: last < total && route.with({ ...scope, page: page + 1 }) }, "Next"),
  );
}

export function searchBox(route, placeholder) {
  const oninput = ({ target }) => location.replace(route.with({ search: target.value, page: null, focus: null }));
  return h("input", { type: "search", placeholder, "aria-label": "Search", value: route.query.search ?? "", oninput });
}

// `reset` names the parts of the address that lose their meaning when the choice changes.
export function choices(route, name, options, reset = {}) {
  const chosen = route.query[name] ?? "";
  const choice = ([value, text]) =>
    h(
      "a",
      { href: route.with({ [name]: value, page: null, ...reset }), "aria-current": value === chosen && "true" },
      text,
    );
  return h("div.choices", options.map(choice));
}

const TITLES = {
  Forbidden: "Refused by the cluster's access rules (RBAC)",
  Unauthorized: "The cluster does not accept your credentials",
  NoToken: "This page lacks the console's token",
  NotFound: "Not found",
  Offline: "No connection",
};

export function notice({ reason, message }) {
  return h("div.notice", { role: "alert" }, reason in TITLES && h("strong", TITLES[reason]), h("span", message));
}

export const warning = ({ message, command }) => h("p.warning", message, command && [" ", h("code", command)]);

let toastTimer;

export function toast(text) {
  const element = document.querySelector("#toast");
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), 5000);
}
