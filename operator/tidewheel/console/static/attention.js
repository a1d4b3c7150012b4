// What needs a person.

import { get } from "./api.js";
import { remedyButton } from "./dialogs.js";
import { h } from "./dom.js";
import {
  badge,
  blocksBadge,
  count,
  empty,
  isAbout,
  label,
  link,
  pager,
  planTime,
  table,
  tone,
  warning,
} from "./parts.js";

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
      "section.card.attention",
      items.length ? table(headers, items.map(line)) : nothingListed(data, route),
      pager(route, data),
    ),
  ];
}

function nothingListed({ allClear, counts }, route) {
  if (allClear) return h("p.empty.all-clear", "Nothing needs attention.");
  if (!Object.values(counts).some(Boolean)) return empty("Cannot say that all is well.");
  return empty(["None of these. ", h("a", { href: route.with({ problem: null }) }, "Show the other problems")]);
}

function tile(route, problem, number) {
  const chosen = route.query.problem === problem;
  const address = route.with({ problem: !chosen && problem, page: null });
  const attributes = {
    href: address,
    "data-key": problem,
    "data-tone": number > 0 && tone(problem),
    "aria-current": chosen && "true",
  };
  return h("a.tile", attributes, h("b", number.toLocaleString("en")), h("span", label(problem)));
}

function line(item) {
  const { root, remedy } = item;
  const ofRoot = root && !isAbout(remedy, item);
  return h(
    "tr",
    { "data-key": `${item.kind}/${item.namespace}/${item.name}` },
    h("td.problem", badge(item.problem), item.late && item.problem !== "Late" && [" ", badge("Late")]),
    h("td.subject", link(item), item.count > 1 && h("div.muted", `and ${count(item.count - 1, "more period")}`)),
    h("td.tight.muted", null, planTime(item.planTime)),
    h("td.muted.owner", item.owner),
    h(
      "td.cause",
      item.blocks > 0 && [blocksBadge(item), " "],
      item.message,
      root && h("div.root", "At the root: ", link(root), " ", badge(root.phase), " ", root.message),
    ),
    h("td.tight.right.remedy", null, remedy && remedyButton(remedy, ofRoot ? root : item, ofRoot ? " root" : "")),
  );
}
