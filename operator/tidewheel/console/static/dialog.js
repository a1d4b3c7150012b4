// The frame of every dialog. It shows what the server says would happen, sends that and nothing else, and stays open
// until the outcome is known or it has said that it is not.

import { post } from "./api.js";
import { h, update } from "./dom.js";
import { notice, toast } from "./parts.js";

// Then the request may have taken effect all the same. An error without a reason is a response that broke off.
const isUnanswered = ({ reason }) => !reason || ["OutcomeUnknown", "Offline", "Error"].includes(reason);

// `request(data)` gives the path and the body. `show(preview, form)` gives what to display, and may set the button's
// `label` or say that there is nothing to do. `done(name, data)` follows a success.
export function ask({ title, text, fields = [], button, danger, request, show, done }) {
  const dialog = document.querySelector("dialog");
  const shown = h("div.preview", { "aria-live": "polite" }, h("p.muted", "Asking the cluster what would happen…"));
  const outcome = h("div.preview");
  const go = h(danger ? "button.danger" : "button.primary", { type: "submit", disabled: true }, button);
  const back = h("button", { type: "button", autofocus: true, onclick: () => dialog.close() }, "Back");
  const inputs = h("fieldset", fields);
  let [expect, data, asked, isSending, isInDoubt] = [null, null, 0, false, false];

  async function preview() {
    const mine = ++asked;
    go.disabled = true;
    update(outcome);
    const found = await post(...request(new FormData(form)), { preview: 1, expect }).catch((error) => error);
    if (mine !== asked) return;
    if (found instanceof Error) {
      go.textContent = button;
      update(shown, notice(found), lookAgain());
      return;
    }
    expect = found.expect;
    const { content, label = button, isEmpty } = found.unneeded ? unneeded(found) : show(found, form);
    update(shown, content);
    [go.textContent, go.disabled] = [label, Boolean(isEmpty)];
  }

  function lookAgain() {
    function onclick() {
      back.focus();
      preview();
    }
    return h("div", h("button", { type: "button", onclick }, "Look again"));
  }

  function oninput({ target }) {
    if (target.name !== "note") preview();
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (!isInDoubt) data = new FormData(form);
    isSending = inputs.disabled = back.disabled = go.disabled = true;
    update(outcome, h("p.muted", { role: "status" }, "Sent. Waiting for the outcome…"));
    const answer = await post(...request(data), { expect }).catch((error) => error);
    isSending = back.disabled = false;
    if (answer instanceof Error) return fail(answer);
    dialog.close();
    done(answer.name, data);
    if (answer.unneeded) toast(answer.unneeded);
  }

  function fail(error) {
    const isStale = error.reason === "Stale";
    isInDoubt ||= isUnanswered(error);
    // What has changed is shown only on request, or a double click could agree to it unseen.
    const next = isStale ? lookAgain() : h("p.muted", "Nothing was changed.");
    update(outcome, isInDoubt ? doubt(error) : [notice(error), next]);
    // While in doubt only the very same request may follow, since that one cannot be done twice.
    [inputs.disabled, go.disabled] = [isInDoubt, isStale];
    (isStale ? back : go).focus();
  }

  const heading = h("h2", { id: "dialog-title" }, title);
  const form = h("form", { onsubmit, oninput }, heading, h("p", text), inputs, shown, outcome, h("footer", back, go));
  dialog.setAttribute("aria-labelledby", heading.id);
  dialog.oncancel = () => !isSending;
  // A second Escape, or going to another page, closes it whatever oncancel says.
  dialog.onclose = () => (isSending ? dialog.showModal() : keepFocusInPage());
  dialog.replaceChildren(form);
  dialog.showModal();
  preview();
}

const unneeded = (found) => ({ content: h("p", `${found.unneeded}.`), isEmpty: true });

function doubt(error) {
  const advice = isUnanswered(error)
    ? "It may have taken effect. Sending it again is safe: it is not done twice."
    : "The first request may have taken effect, and this one did nothing.";
  const lines = [h("strong", "The outcome is unknown"), h("span", error.message), h("span", advice)];
  return h("div.notice", { role: "alert" }, lines);
}

// The browser gives the focus back to the button that opened the dialog, but that may have gone meanwhile.
function keepFocusInPage() {
  const main = document.querySelector("main");
  if (!main.contains(document.activeElement)) main.focus({ preventScroll: true });
}
