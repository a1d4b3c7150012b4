// Task groups: who holds their slots, and who is next.

import { get } from "./api.js";
import { h } from "./dom.js";
import { badge, bar, blocksBadge, cells, duration, elsewhere, empty, link, pager, planTime, table } from "./parts.js";

export const load = (route) => get(["queues"], route.query);

export function render({ groups }, route) {
  const cards = groups.map((each) => group(each, route));
  return [
    h("div.heading", h("h1", "Task groups")),
    groups.length ? h("div.stack", cards) : h("section.card", empty("There is no TaskGroup.")),
  ];
}

function group({ namespace, name, description, limit, running, queued, holders, waiters, ...paging }, route) {
  const line = ({ place, ...entry }) =>
    h(
      "tr",
      { "data-key": `${entry.name}/${entry.node}` },
      h(
        "td.place",
        place ? badge("Queued", `#${place} in line`) : badge(entry.state === "Stuck" ? "Stuck" : "Running"),
      ),
      h(
        "td.wide",
        link(entry),
        entry.backfill && h("span.muted", " backfill"),
        entry.blocks > 0 && [h("span.muted", " its Job "), blocksBadge(entry)],
      ),
      cells(entry.node),
      h("td.tight.muted", null, planTime(entry.planTime)),
      cells(entry.priority, !place && duration(entry.since)),
    );
  const lines = [...holders, ...waiters].map(line);
  return h(
    "section.card",
    { "data-key": `${namespace}/${name}`, "aria-label": name },
    h(
      "h2",
      h("span", elsewhere(namespace), name),
      limit === null && badge("Missing"),
      limit === 0 && badge(queued ? "Blocking" : "Closed", "Closed"),
      h("span.muted", description),
      h("span.grow"),
      h("span.muted", `${running} of ${limit ?? 0} slots in use · ${queued} queued`),
      h("span.meter", bar({ Running: running, NotRun: Math.max(0, limit - running) })),
    ),
    lines.length > 0 && table(["State", "Instance", "Node", "Plan time", "Priority", "Running for"], lines),
    pager(route, paging, { group: `${namespace}/${name}` }),
  );
}
