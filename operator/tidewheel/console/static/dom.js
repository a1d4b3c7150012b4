// Pages are built from elements, never from markup, so that users' text can only ever be text.

const SVG_TAGS = new Set(["svg", "g", "path", "rect", "text", "title"]);
const HANDLERS = ["onclick", "oninput", "onchange", "onsubmit"];

// h("td.mono", { title }, child, ...). Children that are null or false are left out.
export function h(selector, ...rest) {
  const [name, ...classes] = selector.split(".");
  const tag = name.replace("svg:", "");
  const isSvg = SVG_TAGS.has(tag) || tag !== name;
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (HANDLERS.includes(key)) element[key] = value;
    else if (key === "style") Object.assign(element.style, value);
    else element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...present(rest));
  return element;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}

// Changes only what differs, so that a live update keeps focus, scrolling and selected text.
export function update(parent, ...children) {
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  // An element whose key is in both lists stays in place, whatever comes or goes before it.
  const [had, has] = [parent.childNodes, wanted].map((nodes) => new Set([...nodes].map(keyOf).filter(Boolean)));
  const existing = [...parent.childNodes];
  for (const node of wanted) {
    const stays = had.delete(keyOf(node));
    while (stays && existing.length && keyOf(existing[0]) !== keyOf(node)) {
      had.delete(keyOf(existing[0]));
      existing.shift().remove();
    }
    const isNew = !existing.length || (!stays && had.has(keyOf(existing[0])) && has.has(keyOf(existing[0])));
    if (isNew) parent.insertBefore(node, existing[0] ?? null);
    else morph(existing.shift(), node);
  }
  existing.forEach((node) => node.remove());
}

const keyOf = (node) => node.dataset?.key;

function morph(old, fresh) {
  // An element with another key is another thing: a click that began on the old one must not act on it.
  if (old.nodeName !== fresh.nodeName || keyOf(old) !== keyOf(fresh)) {
    old.replaceWith(fresh);
  } else if (old instanceof Text) {
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
  } else {
    for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) {
      if (old.getAttribute(name) === value) continue;
      if (name === "style") old.style.cssText = value;
      else old.setAttribute(name, value);
    }
    for (const name of HANDLERS) old[name] = fresh[name];
    if (old instanceof HTMLInputElement && old !== document.activeElement) old.value = fresh.value;
    update(old, [...fresh.childNodes]);
  }
}
