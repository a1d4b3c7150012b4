// One Job: a month of its periods, coloured by mode, and one day's in detail.

import { get, href } from "./api.js";
import { backfill, change, start } from "./dialogs.js";
import { h } from "./dom.js";
import * as parts from "./parts.js";
import { runsCard } from "./runs.js";

const { card, dayPart, empty, planTime } = parts;
// What the plan says of a period: its words, and the sign that stands for them where a day is too narrow.
const MODES = {
  Normal: ["Runs", "▸"],
  DryRun: ["Dry run", "○"],
  Skip: ["Skipped", "»"],
  Unknown: ["Unknown", "?"],
  Missed: ["Would be missed", "∅"],
  Canceled: ["Would be canceled", "–"],
  Failed: ["Would fail", "✕"],
};
const BLOCKERS_LISTED = 10;
const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

export const load = (route) => get(["jobs", ...route.key], route.query);

export function render(data, route) {
  const { job, day } = data;
  const pause = job.suspended ? "resume" : "suspend";
  const upstreams = parts.jobLinks(job.upstreams);
  return [
    h(
      "div.heading",
      h("h1", parts.elsewhere(job.namespace), job.name),
      parts.jobFlags(job),
      h("span.muted", job.description),
      h("span.grow"),
      h("a.button", { href: href(["graph"], { focus: `${job.namespace}/${job.name}` }) }, "Show in graph"),
      h("button", { onclick: () => change("jobs", pause, job) }, job.suspended ? "Resume" : "Suspend"),
      h("button", { onclick: () => start(job) }, "Run now"),
      job.scheduled && h("button.primary", { onclick: () => backfill(job, { from: day, to: day }) }, "Backfill"),
    ),
    job.problem && parts.notice({ message: job.problem }),
    parts.facts({
      [job.triggered ? "Stream" : "Schedule"]: job.schedule,
      Connection: job.stream && `${job.stream.state}: ${job.stream.message}`,
      "Unread messages": job.stream?.lag,
      Zone: job.timeZone,
      "Next period": planTime(job.nextPlanTime),
      Owner: job.owner,
      "Depends on": upstreams.length > 0 && upstreams,
    }),
    blocking(data.blocking),
    h("div.columns.even", month(data, route), periods(data, route)),
    runsCard(job.namespace, data.runs, data.runsKept),
  ];
}

function blocking(roots) {
  if (!roots.length) return null;
  const more = roots.length - BLOCKERS_LISTED;
  const listed = roots.slice(0, BLOCKERS_LISTED).map((root) => parts.periodItem(root));
  return card(
    "Blocks other periods",
    h("ul.plain.periods", listed),
    more > 0 && h("footer", h("a", { href: href([""]) }, `and ${more} more, in Attention`)),
  );
}

function month(data, route) {
  const first = new Date(`${data.days[0].date}T12:00`);
  const shifted = (months) => parts.localDate(new Date(first.getFullYear(), first.getMonth() + months, 1));
  const to = (day) => route.with({ day, hour: null, state: null, page: null });
  const turning = h(
    "div.choices",
    h("a", { href: to(shifted(-1)), "aria-label": "Previous month" }, "‹"),
    h("a", { href: to(null) }, "Today"),
    h("a", { href: to(shifted(1)), "aria-label": "Next month" }, "›"),
  );
  const blanks = Array.from({ length: (first.getDay() + 6) % 7 }, () => h("span"));
  const square = ({ date, cell, modes }) =>
    h(
      "a.day",
      {
        href: to(date),
        "data-key": date,
        "data-mode": modes[0]?.mode,
        "data-blocking": Boolean(cell?.blocking),
        "data-now": date === data.today,
        "aria-current": date === data.day && "date",
      },
      h("b", Number(date.slice(8))),
      modes.map((each) => modeLine(each, modes.length > 1 || each.count > 1)),
      cell && !modes.length && h("small.words", parts.tallyText(cell.counts)),
      cell && date <= data.today && outcomes(cell),
    );
  const used = Object.keys(MODES).filter((mode) => data.days.some((day) => day.modes.some((m) => m.mode === mode)));
  return card(
    [dayPart(data.day, { month: "long", year: "numeric" }), turning],
    h(
      "div.month",
      WEEKDAYS.map((name) => h("small", name)),
      blanks,
      data.days.map(square),
      h("p.signs", used.map((mode) => `${MODES[mode][1]} ${MODES[mode][0]}`).join(" · ")),
    ),
    h(
      "footer.muted",
      notes(data).map((text) => h("p", text)),
    ),
  );
}

function outcomes({ counts, blocking }) {
  return h("span.outcomes", { title: parts.tallyText(counts) }, parts.bar(counts, parts.byGravity(counts), blocking));
}

function notes({ job, noPreview, remarks, upstreamsInRules, runsKept }) {
  if (noPreview) return [`No preview of modes. ${noPreview}`];
  if (job.triggered) {
    const kept = `the last ${parts.count(runsKept, "run")} and the failures of seven days`;
    return [`Each message's run is on the day of the message. Once they are pruned, only ${kept} are on record.`];
  }
  if (!job.scheduled) return ["Each run is on the day of its plan time."];
  return [
    "Days are plan dates, coloured by mode. Each bar shows how the day's periods stand.",
    ...remarks,
    ...upstreamsInRules.map((name) => `Rules read the results of ${name}, which are unknown until it has run.`),
  ];
}

function modeLine({ mode, decidedBy, count }, counted) {
  const [words, sign] = MODES[mode];
  return [
    h(
      "small.words",
      { title: decidedBy },
      words,
      counted && ` ×${count}`,
      !counted && decidedBy && h("span", decidedBy),
    ),
    h("small.sign", { title: words }, sign),
  ];
}

function periods(data, route) {
  const { counts, hour, job } = data;
  const title = [
    dayPart(data.day, { weekday: "long", month: "long", day: "numeric" }),
    hour && [
      h("span.muted", `the hour from ${hour.slice(11, 16)}`),
      h("a", { href: route.with({ hour: null, page: null }) }, "Whole day"),
    ],
  ];
  // The chosen state stays on offer when its last period has left it.
  const states = parts.byGravity({ [route.query.state]: 0, ...counts });
  const option = (state) => [state, parts.tallyText({ [state]: counts[state] ?? 0 })];
  const filter = parts.choices(route, "state", [["", `All ${parts.sum(counts)}`], ...states.map(option)]);
  const nothing = `No ${job.scheduled ? "period" : "run"} ${route.query.state ? "in this state" : "on this day"}.`;
  return card(
    title,
    (parts.sum(counts) > 1 || route.query.state) && h("div.filter", filter),
    data.periods.length ? h("ul.plain.periods", data.periods.map(line)) : empty(nothing),
    parts.pager(route, data),
  );
}

function line(period) {
  const { mode, dataDate, dueTime, waitsFor = [] } = period;
  const wait = ({ namespace, job, first, last, count, anyOne }) =>
    h(
      "div",
      ["after ", parts.jobLink(namespace, job), " ", planTime(first)],
      count > 1 && [" to ", planTime(last), ` (${anyOne ? "any of" : "all"} ${count.toLocaleString("en")})`],
    );
  return parts.periodItem(
    period,
    dataDate &&
      h(
        "div.plan.muted",
        `data of ${dataDate}`,
        mode && mode !== "Normal" && h("div", MODES[mode][0], cause(period)),
        dueTime !== period.planTime && h("div", "due ", planTime(dueTime)),
        waitsFor.map(wait),
      ),
  );
}

function cause({ mode, decidedBy, canceledBy, error }) {
  if (mode === "Missed") return ": the Job is suspended";
  if (canceledBy) return `: ${canceledBy} has no period in the window`;
  return error ? `: ${error}` : decidedBy && `, by ${decidedBy}`;
}
