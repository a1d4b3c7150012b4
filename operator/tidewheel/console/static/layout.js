// Places a directed graph from left to right. Each connected part gets a band of rows of its own.

export const BOX = { width: 264, height: 64, gapX: 60, gapY: 14 };

export function layout(ids, edges) {
  const nodes = new Map(ids.map((id) => [id, { before: [], after: [], column: 0 }]));
  for (const { from, to } of edges) {
    nodes.get(to).before.push(nodes.get(from));
    nodes.get(from).after.push(nodes.get(to));
  }
  assignColumns([...nodes.values()]);
  let top = 0;
  for (const part of connectedParts(nodes.values())) top = assignRows(part, top) + 0.3;
  for (const node of nodes.values()) {
    node.x = node.column * (BOX.width + BOX.gapX);
    node.y = node.row * (BOX.height + BOX.gapY);
  }
  const most = (axis) => Math.max(0, ...[...nodes.values()].map((node) => node[axis]));
  return { places: nodes, width: most("x") + BOX.width, height: most("y") + BOX.height };
}

// By the longest path from a source. A link that closes a cycle is left out of the count.
function assignColumns(nodes) {
  const [done, open] = [new Set(), new Set()];
  function visit(node) {
    if (done.has(node) || open.has(node)) return;
    open.add(node);
    node.before.forEach(visit);
    node.column = Math.max(-1, ...node.before.filter((other) => done.has(other)).map((other) => other.column)) + 1;
    done.add(node);
  }
  nodes.forEach(visit);
  for (const node of nodes.filter(({ before, after }) => !before.length && after.length)) {
    node.column = Math.min(...node.after.map((other) => other.column)) - 1;
  }
}

function connectedParts(nodes) {
  const seen = new Set();
  const parts = [];
  for (const start of nodes) {
    if (seen.has(start)) continue;
    const part = new Set([start]);
    for (const node of part) [...node.before, ...node.after].forEach((other) => part.add(other));
    part.forEach((node) => seen.add(node));
    parts.push([...part]);
  }
  return parts;
}

// Each node goes as near as it can to the middle of its upstreams, and off the line of a link that passes its column.
function assignRows(part, top) {
  let bottom = top;
  for (const column of [...new Set(part.map((node) => node.column))].sort((a, b) => a - b)) {
    const passing = part.filter((node) => node.column < column && node.after.some((other) => other.column > column));
    const wish = (node) => {
      const rows = node.before.filter((other) => other.column < column).map((other) => other.row);
      return rows.length ? rows.reduce((a, b) => a + b) / rows.length : bottom;
    };
    const wishes = part.filter((node) => node.column === column).map((node) => [wish(node), node]);
    let free = top;
    for (const [wished, node] of wishes.sort((a, b) => a[0] - b[0])) {
      node.row = Math.max(free, wished);
      while (passing.some((other) => Math.abs(other.row - node.row) < 0.6)) node.row += 0.5;
      free = node.row + 1;
    }
    bottom = Math.max(bottom, free);
  }
  return bottom;
}

// Straight along its own row, and then a bend in the last gap.
export function curve(from, to) {
  const [x1, y1, x2, y2] = [from.x + BOX.width, from.y + BOX.height / 2, to.x, to.y + BOX.height / 2];
  const [bend, half] = [Math.max(x1, x2 - BOX.gapX), BOX.gapX / 2];
  return `M${x1} ${y1}H${bend}C${bend + half} ${y1} ${x2 - half} ${y2} ${x2} ${y2}m-6 -4l6 4l-6 4`;
}
