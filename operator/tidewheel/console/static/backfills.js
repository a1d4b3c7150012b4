// The progress of each Backfill.

import { get, href } from "./api.js";
import { change } from "./dialogs.js";
import { h } from "./dom.js";
import { badge, bar, blocksBadge, elsewhere, empty, jobLinks, moment, pager, periodItem } from "./parts.js";
import { stale } from "./stale.js";

export const load = (route) => get(["backfills"], route.query);

export function render(data, route) {
  const { only } = route.query;
  const cards = data.backfills.map((each) => backfill(each, only ? allPeriods(each, data, route) : morePeriods(each)));
  return [
    h(
      "div.heading",
      h("h1", "Backfills"),
      only ? h("a", { href: href(["backfills"]) }, "Show all") : h("span.muted", "Start one from a Job's page."),
      !only && pager(route, data),
    ),
    cards.length ? h("div.stack", cards) : h("section.card", empty("There is no Backfill.")),
  ];
}

function morePeriods({ namespace, name, periods, periodsCounted }) {
  const more = periodsCounted - periods.length;
  const text = periods.length ? `and ${more} more` : `Show the ${more} that did not succeed`;
  return more > 0 && h("footer", h("a", { href: href(["backfills"], { only: `${namespace}/${name}` }) }, text));
}

function allPeriods({ periodsCounted }, data, route) {
  const gone = periodsCounted - data.total;
  return [
    pager(route, data),
    gone > 0 && h("footer.muted", `Not listed: ${gone} that ran again or were forced since, or whose Job is gone.`),
  ];
}

// What its spec asks for, and its phase does not show yet.
function request({ ended, phase, suspend, cancel, unanswered }) {
  if (ended || (!cancel && suspend === (phase === "Suspended"))) return null;
  const what = cancel ? "Cancellation" : suspend ? "Suspension" : "Resumption";
  return badge("Pending", `${what} requested${unanswered ? ", and not yet seen by the operator" : ""}`);
}

function backfill(each, footer) {
  const { namespace, name, phase, total, running, succeeded, failed, canceled, skipped, kept, failing } = each;
  const done = succeeded + failed + canceled + skipped + kept;
  const button = (action, text) => h("button.small", { onclick: () => change("backfills", action, each) }, text);
  const ranges = each.ranges.map(({ from, to }) => (from === to ? from : `${from} to ${to}`)).join(", ");
  const shares = {
    DryRun: kept,
    Succeeded: succeeded,
    Failed: failed,
    Canceled: canceled,
    Skipped: skipped,
    Running: running,
    NotRun: Math.max(0, total - done - running),
  };
  const counts = [
    `${succeeded} succeeded`,
    `${failed} failed`,
    canceled > 0 && `${canceled} canceled`,
    skipped > 0 && `${skipped} skipped`,
    `${kept} kept`,
    each.ended ? shares.NotRun > 0 && `${shares.NotRun} not run` : `${running} under way`,
  ].filter(Boolean);
  return h(
    "section.card",
    { "data-key": `${namespace}/${name}`, "aria-label": name },
    h(
      "h2",
      h("span", elsewhere(namespace), name),
      badge(phase),
      request(each),
      failing && badge("NotReady"),
      blocksBadge(each),
      h("span.muted", "created ", moment(each.createdAt), each.requestedBy && ` by ${each.requestedBy}`),
      each.forceSuccess && h("span.muted", "marks periods as succeeded, and runs nothing"),
      h("span.grow"),
      !each.ended && [
        each.suspend ? button("resume", "Resume") : button("suspend", "Suspend"),
        button("cancel", "Cancel backfill"),
      ],
    ),
    h(
      "div.progress",
      each.note && h("p.note", each.note),
      h("p", jobLinks(each.jobLinks), each.downstream && " and downstream", h("span.muted", ` · ${ranges}`)),
      h("div", { role: "progressbar", "aria-label": name, "aria-valuenow": done, "aria-valuemax": total }, bar(shares)),
      total > 0 && h("p", h("b", `${done} of ${total} done`), h("span.muted", ` · ${counts.join(" · ")}`)),
      (!total || failing || phase === "NothingToRun" || (!each.ended && !running)) && h("p", each.message),
      stale(each),
    ),
    each.periods.length > 0 &&
      h(
        "ul.plain.periods",
        each.periods.map((period) => periodItem(period)),
      ),
    footer,
  );
}
