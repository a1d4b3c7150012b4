// The periods that a Backfill leaves stale, with the commands that mend them.

import { h } from "./dom.js";
import { cells, count, elsewhere, jobLink, planTime, table } from "./parts.js";

export function stale({ staleDependants, stalePeriods, stalePeriodsOmitted }) {
  if (!staleDependants.length) return null;
  // A Backfill that an earlier version planned has only the names.
  if (!stalePeriods.length) return h("p.muted", `Left stale: ${staleDependants.join(", ")}`);
  const line = ({ namespace, job, from, to, periods, command }) =>
    h(
      "tr",
      cells(
        [elsewhere(namespace), jobLink(namespace, job)],
        planTime(from),
        planTime(to),
        periods,
        h("code", command),
      ),
    );
  return h(
    "div.preview",
    h("p", "Left stale. These commands mend them, in this order:"),
    table(["Job", "First", "Last", "Periods", "Command"], stalePeriods.map(line)),
    stalePeriodsOmitted > 0 && h("p.muted", `Not listed: ${count(stalePeriodsOmitted, "more range")}.`),
  );
}
