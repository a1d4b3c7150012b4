// Jobs by period.

import { get, href } from "./api.js";
import { h } from "./dom.js";
import * as parts from "./parts.js";

const { byGravity, choices, dayPart, label, localDate, sign, tone } = parts;
const LEGEND = [
  "Succeeded",
  "DryRun",
  "Running",
  "Waiting",
  "WaitingConfirmation",
  "Paused",
  "Failed",
  "Stuck",
  "Canceled",
  "Skipped",
  "Missed",
  "Unknown",
  "Planned",
  "NotRun",
];
const SCALES = [
  ["", "Days"],
  ["hour", "Hours"],
];
const UNTROUBLED = ["good", "dry", "plan", "none"];

export const load = (route) => get(["grid"], { ...route.query, today: localDate(new Date()) });

export function toolbar(route) {
  const back = Number(route.query.back ?? 0);
  return h(
    "div.heading",
    h("h1", "Jobs"),
    parts.searchBox(route, "Name, owner, or label selector"),
    choices(route, "troubled", [
      ["", "All"],
      ["true", "Needing attention"],
    ]),
    h("span.grow"),
    choices(route, "scale", SCALES, { back: null }),
    h(
      "div.choices",
      h("a", { href: route.with({ back: back + 1 }), "aria-label": "Earlier" }, "‹"),
      h("a", { href: route.with({ back: null }) }, "Now"),
      h("a", { href: route.with({ back: back - 1 }), "aria-label": "Later" }, "›"),
    ),
  );
}

export function render(data, route) {
  if (!data.total) return h("section.card", parts.empty("No Job matches."));
  const columns = data.columns.map(typeof data.columns[0] === "string" ? dayColumn : hourColumn);
  const head = columns.map(({ above, text, marks }) => h("th.column", marks, h("small", above), text));
  const line = (job) =>
    h(
      "tr",
      { "data-key": `${job.namespace}/${job.name}` },
      h("th.job", { scope: "row" }, h("div", parts.jobLink(job.namespace, job.name), parts.jobFlags(job))),
      h("td.schedule", { title: `${job.schedule} (${job.timeZone})` }, job.schedule),
      job.cells.map((found, index) =>
        h("td.slot", columns[index].marks, found && cell(job, found, columns[index].hour)),
      ),
    );
  const legend = LEGEND.map((state) => h("span", h("i.cell", { "data-tone": tone(state) }, sign(state)), label(state)));
  return h(
    "section.card",
    h(
      "div.scroll",
      h(
        "table.grid",
        h("thead", h("tr", h("th.job", "Job"), h("th.schedule", "Schedule"), head)),
        h("tbody", data.rows.map(line)),
      ),
    ),
    h(
      "footer",
      h(
        "div.legend",
        legend,
        h("span", h("i.cell.late", { "data-tone": "wait" }), "Late"),
        h("span", h("i.cell", { "data-tone": tone("Blocking") }), "Any other sign in red: it blocks others"),
        data.rows.some((job) => job.triggered) &&
          h("span", "A stream's row counts only the runs that are still on record."),
      ),
      parts.pager(route, data),
    ),
  );
}

function dayColumn(day, index) {
  const weekday = dayPart(day, { weekday: "short" });
  const opensMonth = index === 0 || day.endsWith("-01");
  return {
    above: opensMonth ? h("b", dayPart(day, { month: "short" })) : weekday.slice(0, 2),
    text: Number(day.slice(8)),
    marks: { "data-now": day === localDate(new Date()), "data-weekend": weekday.startsWith("S") },
  };
}

function hourColumn(seconds, index) {
  const start = new Date(seconds * 1000);
  const opensDay = index === 0 || start.getHours() === 0;
  return {
    hour: seconds,
    above: opensDay ? h("b", dayPart(localDate(start), { weekday: "short" })) : "\u00a0",
    text: start.toLocaleTimeString("sv").slice(0, start.getMinutes() ? 5 : 2),
    marks: { "data-now": Date.now() >= start && Date.now() - start < 3600_000 },
  };
}

function cell(job, { counts, late, blocking, only, date }, hour) {
  const gravest = blocking in counts ? blocking : byGravity(counts)[0];
  const state = (blocking || !UNTROUBLED.includes(tone(gravest))) && gravest;
  const address = only
    ? href(["instance", job.namespace, only])
    : href(["job", job.namespace, job.name], { day: date, hour, state });
  const marks = [parts.tallyText(counts), late && "late", blocking && "blocks others"].filter(Boolean);
  const title = `${only ?? `${job.name} ${date}`}: ${marks.join(", ")}`;
  const [some, all] = [counts[gravest], parts.sum(counts)];
  const text = only ? sign(gravest) : some < all && all < 100 ? `${some}/${all}` : some;
  return h(
    late ? "a.cell.late" : "a.cell",
    { href: address, title, "aria-label": title, "data-tone": tone(blocking ? "Blocking" : gravest) },
    text,
  );
}
