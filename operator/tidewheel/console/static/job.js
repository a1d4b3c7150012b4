// One Job: a month of its periods, coloured by mode, and one day's in detail.

import { get, href } from "./api.js";
import { backfill, change, start } from "./dialogs.js";
import { h } from "./dom.js";
import * as parts from "./parts.js";
import { runsCard } from "./runs.js";

const { badge, card, dayPart, empty, planTime } = parts;
const MODES = { Normal: "Runs", DryRun: "Dry run", Skip: "Skipped", Unknown: "Unknown" };
const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

export const load = (route) => get(["jobs", ...route.key], { day: route.query.day, page: route.query.page });

export function render(data, route) {
  const { job, day } = data;
  const pause = job.suspended ? "resume" : "suspend";
  const upstreams = job.upstreams.map(([namespace, name], index) => [
    index > 0 && ", ",
    parts.jobLink(namespace, name),
  ]);
  return [
    h(
      "div.heading",
      h("h1", parts.elsewhere(job.namespace), job.name),
      job.problem && badge("NotReady"),
      job.suspended && badge("Suspended"),
      h("span.muted", job.description),
      h("span.grow"),
      h("a.button", { href: href(["graph"], { focus: `${job.namespace}/${job.name}` }) }, "Show in graph"),
      h("button", { onclick: () => change("jobs", pause, job) }, job.suspended ? "Resume" : "Suspend"),
      h("button", { onclick: () => start(job) }, "Run now"),
      job.scheduled && h("button.primary", { onclick: () => backfill(job, { from: day, to: day }) }, "Backfill"),
    ),
    job.problem && parts.notice({ message: job.problem }),
    parts.facts({
      Schedule: job.schedule,
      Zone: job.timeZone,
      "Next period": planTime(job.nextPlanTime),
      Owner: job.owner,
      "Depends on": upstreams.length > 0 && upstreams,
    }),
    h("div.columns.even", month(data, route), periods(data, route)),
    runsCard(job.namespace, data.runs),
  ];
}

function month(data, route) {
  const first = new Date(`${data.days[0].date}T12:00`);
  const shifted = (months) => parts.localDate(new Date(first.getFullYear(), first.getMonth() + months, 1));
  const to = (day) => route.with({ day, page: null });
  const turning = h(
    "div.choices",
    h("a", { href: to(shifted(-1)), "aria-label": "Previous month" }, "‹"),
    h("a", { href: to(null) }, "Today"),
    h("a", { href: to(shifted(1)), "aria-label": "Next month" }, "›"),
  );
  const blanks = Array.from({ length: (first.getDay() + 6) % 7 }, () => h("span"));
  const square = ({ date, cell, modes = [] }) =>
    h(
      "a.day",
      {
        href: to(date),
        "data-key": date,
        "data-mode": modes[0]?.mode,
        "data-now": date === data.today,
        "aria-current": date === data.day && "date",
      },
      h("b", Number(date.slice(8))),
      modes.slice(0, 2).map((each) => modeLine(each, modes.length > 1 || each.count > 1)),
      cell && date <= data.today && h("span.outcomes", { title: parts.tallyText(cell.counts) }, parts.bar(cell.counts)),
    );
  return card(
    [dayPart(data.day, { month: "long", year: "numeric" }), turning],
    h(
      "div.month",
      WEEKDAYS.map((name) => h("small", name)),
      blanks,
      data.days.map(square),
    ),
    h(
      "footer.muted",
      data.noPreview
        ? `No preview of modes. ${data.noPreview}`
        : "Days are plan dates, coloured by mode. Each bar shows how the day's periods stand.",
    ),
  );
}

function modeLine({ mode, decidedBy, count }, counted) {
  return h(
    "small",
    { title: decidedBy },
    MODES[mode],
    counted && ` ×${count}`,
    !counted && decidedBy && h("span", decidedBy),
  );
}

function periods(data, route) {
  const counts = data.days.find(({ date }) => date === data.day).cell?.counts ?? {};
  const total = Object.values(counts).reduce((a, b) => a + b, 0);
  const title = [
    dayPart(data.day, { weekday: "long", month: "long", day: "numeric" }),
    h("span.muted", parts.tallyText(counts)),
  ];
  if (!data.periods.length) return card(title, empty("No period on this day."));
  return card(
    title,
    parts.table(["Instance", "State", "Plan"], data.periods.map(line)),
    parts.pager(route, { ...data, total }),
  );
}

function line(period) {
  const { mode, decidedBy, dataDate, dueTime, waitsFor = [] } = period;
  const wait = ({ job, first, count }) =>
    h("div", `after ${job} `, planTime(first), count > 1 && ` and ${count - 1} more`);
  return h(
    "tr",
    { "data-key": period.name },
    h("td.tight", parts.link(period)),
    h("td.tight", { title: period.message }, badge(period.state), period.late && badge("Late")),
    h(
      "td.wide.muted",
      mode ? `data of ${dataDate}` : period.message,
      mode && mode !== "Normal" && h("div", MODES[mode], decidedBy && `, by ${decidedBy}`),
      dueTime && dueTime !== period.planTime && h("div", "due ", planTime(dueTime)),
      waitsFor.map(wait),
    ),
  );
}
