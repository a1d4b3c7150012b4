// Shows the page that the address names, and shows it again whenever the cluster changes.

import { currentRoute, get, href, takeToken } from "./api.js";
import * as attention from "./attention.js";
import * as backfills from "./backfills.js";
import { h, update } from "./dom.js";
import * as graph from "./graph.js";
import * as grid from "./grid.js";
import * as instance from "./instance.js";
import * as job from "./job.js";
import { notice, session, warning } from "./parts.js";
import * as queues from "./queues.js";

const PAGES = new Map(Object.entries({ "": attention, grid, graph, queues, backfills, job, instance }));
const TABS = { "": "Attention", grid: "Jobs", graph: "Graph", queues: "Task groups", backfills: "Backfills" };
const [LEAST_PAUSE, TICK] = [500, 2500];
const main = document.querySelector("main");
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
let [latest, shownPath, ticking] = [0, null, null];

async function show() {
  const [route, mine] = [currentRoute(), ++latest];
  const page = PAGES.get(route.page) ?? attention;
  const current = route.page in TABS ? route.page : "grid";
  const tab = ([name, text]) => h("a", { href: href([name]), "aria-current": name === current && "page" }, text);
  update(document.querySelector("nav"), Object.entries(TABS).map(tab));
  const data = await page.load(route, show).catch((error) => error);
  if (mine !== latest) return;
  const failed = data instanceof Error;
  const path = [route.page, ...route.key].join("/");
  if (failed && data.reason === "Offline" && path === shownPath) return; // the banner tells, and the page stays
  const hadFocus = main.contains(document.activeElement);
  update(main, h("div", { "data-key": path }, page.toolbar?.(route), failed ? notice(data) : page.render(data, route)));
  if (path !== shownPath) scrollTo(0, 0);
  // The element that had the focus is gone, and the keyboard would otherwise begin again at the header.
  if (hadFocus && !main.contains(document.activeElement)) main.focus({ preventScroll: true });
  page.afterRender?.();
  shownPath = path;
  document.title = `${route.key.at(-1) ?? TABS[current]} · Tidewheel`;
  clearTimeout(ticking);
  if (!failed && page.isLive?.(data) && !document.hidden) ticking = setTimeout(show, TICK);
}

function showSession(outage) {
  const state = !outage ? "Live" : outage.refused ? "Refused" : "Offline";
  const banner = document.querySelector("#outage");
  banner.hidden = !outage || !session.user; // a page that has never had an answer shows the cause itself
  banner.textContent = outage ? `What you see may be out of date. ${outage.message}` : "";
  update(document.querySelector("#no-operator"), session.noOperator?.map(warning));
  update(
    document.querySelector("#session"),
    session.user && [
      h("span", { title: session.server }, session.namespace || "all namespaces"),
      h("span.muted", session.user),
      h("span.live", { "data-tone": outage ? "bad" : "good" }, state),
    ],
  );
}

async function follow() {
  for (let since = -1; ;) {
    // A hidden tab lets go of its connection: a browser has only six for one host.
    while (document.hidden && since >= 0) await sleep(LEAST_PAUSE);
    try {
      Object.assign(session, await get(["changes"], { since }));
      since = session.version;
      showSession(session.outage);
    } catch (error) {
      since = -1;
      showSession({ refused: error.reason === "NoToken", message: error.message });
    }
    const began = performance.now();
    await show().catch(reportError);
    await sleep(since < 0 ? TICK : Math.max(LEAST_PAUSE, 2 * (performance.now() - began)));
  }
}

function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
}

document.querySelector("#theme").onclick = () => {
  const dark =
    (localStorage.getItem("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  localStorage.setItem("theme", dark ? "light" : "dark");
  setTheme(localStorage.getItem("theme"));
};
document.querySelector("#skip").onclick = () => main.focus();
addEventListener("hashchange", () => {
  takeToken();
  document.querySelector("dialog").close();
  show();
});
setTheme(localStorage.getItem("theme"));
takeToken();
follow();
