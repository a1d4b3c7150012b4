// The dependency graph, with each Job's present state.

import { get, href } from "./api.js";
import { h } from "./dom.js";
import { BOX, curve, layout } from "./layout.js";
import { badge, blocksBadge, choices, count, elsewhere, empty, pager, planTime, searchBox, tone } from "./parts.js";

export const load = (route) => get(["graph"], route.query);

export function toolbar(route) {
  const { focus, search } = route.query;
  return h(
    "div.heading",
    h("h1", "Dependencies"),
    searchBox(route, "Show the Jobs around…"),
    (focus || search) &&
      choices(route, "depth", [
        ["1", "1 step"],
        ["", "3 steps"],
        ["0", "All steps"],
      ]),
    focus && [h("span.muted", `around ${focus}`), h("a", { href: href(["graph"]) }, "Show all")],
  );
}

const toneOf = (node) => tone(node.blocks ? "Blocking" : node.state);

export function render(data, route) {
  const { nodes, edges } = data;
  const narrowed = route.query.focus || route.query.search;
  if (!nodes.length) return h("section.card", empty(narrowed ? "No Job matches." : "No Job depends on another."));
  const { places, width, height } = layout(
    nodes.map((node) => node.id),
    edges,
  );
  const tones = new Map(nodes.map((node) => [node.id, toneOf(node)]));
  const line = ({ from, to }) =>
    h("path", { d: curve(places.get(from), places.get(to)), "data-tone": tones.get(from) });
  const canvas = h(
    "div.canvas",
    { style: { width: `${width}px`, height: `${height}px` } },
    h("svg", { width, height, "aria-hidden": "true" }, edges.map(line)),
    nodes.map((node) => box(node, places.get(node.id))),
  );
  return h("section.card", h("div.graph", canvas), footer(data, route, narrowed));
}

function footer(data, route, narrowed) {
  const { total, farther, unlinked, undrawnBlockers } = data;
  const note = (address, text) => h("a", { href: address }, text);
  return h(
    "footer.muted",
    h("span", `${count(total, "Job")}.`),
    farther > 0 && note(route.with({ depth: "0", page: null }), `Show ${count(farther, "more Job")} farther away.`),
    !narrowed && [
      unlinked > 0 && note(href(["grid"]), `Not drawn: ${count(unlinked, "Job")} without dependencies or dependants.`),
      undrawnBlockers > 0 &&
        note(
          href(["grid"], { troubled: true }),
          badge("Blocking", `Not drawn, and blocking: ${count(undrawnBlockers, "Job")}`),
        ),
    ],
    pager(route, data),
  );
}

function box(node, { x, y }) {
  const { id, namespace, name, state, instance, centre, undrawn, failed } = node;
  const style = { left: `${x}px`, top: `${y}px`, width: `${BOX.width}px`, height: `${BOX.height}px` };
  const message = node.problem ?? instance?.message;
  const otherFailures = failed > (state === "Failed" ? 1 : 0);
  return h(
    "div.node",
    { style, "data-key": id, "data-tone": toneOf(node), "aria-current": centre && "true" },
    h(
      "div",
      h("a.name", { href: href(["job", namespace, name]), title: id }, elsewhere(namespace), name),
      h(
        undrawn ? "a.undrawn" : "a.focus",
        {
          href: href(["graph"], { focus: id }),
          title: undrawn ? `Linked to ${count(undrawn, "Job")} not drawn here` : "Show the Jobs around it",
          "aria-label": `Focus on ${name}`,
        },
        undrawn > 0 && `+${undrawn}`,
      ),
    ),
    h(
      "a.state",
      { href: instance && href(["instance", namespace, instance.name]) },
      badge(state),
      instance && planTime(instance.planTime),
    ),
    h(
      "div.notes",
      blocksBadge(node),
      otherFailures && badge("Failed", `${failed} failed`),
      node.suspended && badge("Suspended"),
      h("span.muted", { title: message }, message),
    ),
  );
}
