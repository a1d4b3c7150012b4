// What needs a person.

import { get } from "./api.js";
import { remedyButton } from "./dialogs.js";
import { h } from "./dom.js";
import { badge, count, empty, label, link, pager, planTime, table, tone, warning } from "./parts.js";

export const load = (route) => get(["attention"], route.query);

export function render(data, route) {
  const { jobs, suspended, running, waiting, items } = data;
  const overall = `${count(jobs, "Job")}${suspended ? ` (${suspended} suspended)` : ""} · ${running} running · ${waiting} waiting`;
  // A rare problem is counted only while there is one, and its tile must stay for as long as it is the filter.
  const { problem } = route.query;
  const counts = problem ? { ...data.counts, [problem]: data.counts[problem] ?? 0 } : data.counts;
  const headers = ["Problem", "Name", "Plan time", "Owner", "Cause", ""];
  return [
    h("div.heading", h("h1", "Needs attention"), h("span.muted", overall)),
    // That no operator is acting stands above every page already.
    data.warnings.filter(({ reason }) => reason !== "NoOperator").map(warning),
    h(
      "div.tiles",
      Object.entries(counts).map((entry) => tile(route, ...entry)),
    ),
    h(
      "section.card",
      items.length ? table(headers, items.map(line)) : nothingListed(data),
      pager(route, data),
    ),
  ];
}

function nothingListed({ allClear, warnings }) {
  if (allClear) return h("p.empty.all-clear", "Nothing needs attention.");
  return empty(warnings.length ? "Cannot say that all is well." : "None of these.");
}

function tile(route, problem, number) {
  const chosen = route.query.problem === problem;
  const address = route.with({ problem: !chosen && problem, page: null });
  const attributes = { href: address, "aria-current": chosen && "true", "data-tone": number > 0 && tone(problem) };
  return h("a.tile", attributes, h("b", number.toLocaleString("en")), h("span", label(problem)));
}

function line(item) {
  const { root, remedy } = item;
  return h(
    "tr",
    { "data-key": `${item.kind}/${item.namespace}/${item.name}` },
    h("td.tight", badge(item.problem), item.late && item.problem !== "Late" && badge("Late")),
    h("td.tight", link(item), item.count > 1 && h("div.muted", `and ${count(item.count - 1, "more period")}`)),
    h("td.tight.muted", null, planTime(item.planTime)),
    h("td.muted.owner", item.owner),
    h("td.wide", item.message, root && h("div.root", "At the root: ", link(root), " ", badge(root.phase))),
    h("td.tight.right", null, remedy && remedyButton(remedy, root ?? item, root ? " root" : "")),
  );
}
