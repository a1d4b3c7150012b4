// The progress of each Backfill.

import { get } from "./api.js";
import { change } from "./dialogs.js";
import { h } from "./dom.js";
import { badge, bar, elsewhere, empty, jobLink, link, moment } from "./parts.js";
import { stale } from "./stale.js";

export const load = () => get(["backfills"]);

export function render({ backfills, total }) {
  const note = total > backfills.length ? `the latest ${backfills.length} of ${total}` : "Start one from a Job's page.";
  return [
    h("div.heading", h("h1", "Backfills"), h("span.muted", note)),
    backfills.length ? h("div.stack", backfills.map(backfill)) : h("section.card", empty("There is no Backfill.")),
  ];
}

function backfill(each) {
  const { namespace, name, phase, total, running, succeeded, failed, kept } = each;
  const failing = ["InternalError", "RequestsFailing"].includes(each.reason);
  const done = succeeded + failed + kept;
  const button = (action, text) => h("button.small", { onclick: () => change("backfills", action, each) }, text);
  const ranges = each.ranges.slice(0, 3).map(({ from, to }) => (from === to ? from : `${from} to ${to}`));
  const shares = {
    Succeeded: succeeded,
    Failed: failed,
    Running: running,
    DryRun: kept,
    NotRun: Math.max(0, total - done - running),
  };
  return h(
    "section.card",
    { "data-key": `${namespace}/${name}`, "aria-label": name },
    h(
      "h2",
      h("span", elsewhere(namespace), name),
      badge(phase),
      failing && badge("NotReady"),
      h("span.muted", "created ", moment(each.createdAt), each.requestedBy && ` by ${each.requestedBy}`),
      each.forceSuccess && h("span.muted", "marks periods as succeeded, and runs nothing"),
      h("span.grow"),
      !each.ended && [
        phase === "Suspended" ? button("resume", "Resume") : button("suspend", "Suspend"),
        button("cancel", "Cancel backfill"),
      ],
    ),
    h(
      "div.progress",
      each.note && h("p.note", each.note),
      h(
        "p",
        each.jobs.map((job, index) => [index > 0 && ", ", jobLink(namespace, job)]),
        each.downstream && " and downstream",
        h("span.muted", ` · ${ranges.join(", ")}${each.ranges.length > 3 ? " …" : ""}`),
      ),
      h("div", { role: "progressbar", "aria-label": name, "aria-valuenow": done, "aria-valuemax": total }, bar(shares)),
      total > 0 &&
        h(
          "p",
          h("b", `${done} of ${total} done`),
          h("span.muted", ` · ${succeeded} succeeded · ${failed} failed · ${kept} kept · ${running} under way`),
        ),
      (!total || failing || phase === "NothingToRun") && h("p", each.message),
      stale(each),
    ),
    each.instances.length > 0 &&
      h(
        "ul.plain",
        each.instances.map((one) => h("li", badge(one.phase), link(one), h("span.muted", one.message))),
      ),
  );
}
