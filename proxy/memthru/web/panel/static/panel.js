// What htmx does not do: the CSRF header, guards against double clicks, focus, and small disclosures.
"use strict";

const byId = (id) => document.getElementById(id);
const csrfToken = () => document.querySelector('meta[name="csrf-token"]').content;
const UNREACHABLE = "memthru did not answer. Check that it is running, then try again.";
const SETTLING_MS = 600;
let noticeTimer, settlingTimer;

function toast(region, text, kind = "") {
  const line = document.createElement("p");
  line.className = `toast ${kind}`;
  line.textContent = text;
  byId(region).replaceChildren(line);
  fadeNotice();
}

function fadeNotice() {
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => byId("notice").replaceChildren(), 4000);
}

function disclose(id, open) {
  const opener = document.querySelector(`[data-opens="${id}"]`);
  byId(id).hidden = !open;
  opener.setAttribute("aria-expanded", open);
  (open ? byId(id).querySelector("[data-focus]") : opener).focus();
}

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRF-Token"] = csrfToken();
});

document.addEventListener("htmx:afterRequest", ({ detail: { successful, requestConfig, xhr } }) => {
  if (!successful) return;
  if (!requestConfig.elt.matches("[data-quiet]")) byId("alert").replaceChildren();
  // A search is kept in the address, so that Back finds it.
  if (requestConfig.elt.matches("[data-address]")) history.replaceState(null, "", xhr.responseURL);
});

// A form is sent once: not again by a double click, nor while it is on its way or the next page loads.
const sending = new WeakSet();
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
document.addEventListener("htmx:confirm", (event) => sending.has(event.detail.elt) && event.preventDefault());
document.addEventListener("htmx:beforeSend", ({ detail: { requestConfig, xhr } }) => {
  if (requestConfig.verb !== "post" || requestConfig.elt.hasAttribute("hx-sync")) return;
  sending.add(requestConfig.elt);
  xhr.addEventListener("loadend", () => xhr.getResponseHeader("HX-Redirect") || sending.delete(requestConfig.elt));
});

// After a click has changed the page, another button can lie under the finger. For a moment it takes no tap.
function settle() {
  document.body.classList.add("settling");
  clearTimeout(settlingTimer);
  settlingTimer = setTimeout(() => document.body.classList.remove("settling"), SETTLING_MS);
}
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (["click", "submit"].includes(detail.requestConfig.triggeringEvent?.type)) settle();
});

// A list is not read again under an editor that is open in it.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.requestConfig.elt.matches("[data-refreshed]:has(.entry.open)")) detail.shouldSwap = false;
});

// An error page that is not ours, such as a proxy's, is not swapped in. A failed poll just tries again.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.xhr.status < 400) return;
  const quiet = detail.requestConfig.elt.matches("[data-quiet]");
  detail.isError = true;
  detail.shouldSwap = !quiet && Boolean(detail.xhr.getResponseHeader("HX-Retarget"));
  if (!detail.shouldSwap && !quiet) toast("alert", `That did not work (error ${detail.xhr.status}).`, "failed");
});

document.addEventListener("htmx:sendError", ({ target }) => {
  if (!target.matches("[data-quiet]")) toast("alert", UNREACHABLE, "failed");
});

// A swap removes the element that had the focus, so the keyboard carries on in what replaced it.
document.addEventListener("htmx:load", ({ target }) => {
  if (target === document.body) return;
  if (target.closest("#notice")) fadeNotice();
  if (target.dataset.removes) byId(target.dataset.removes)?.remove();
  if (target.closest("#replies") && !target.closest(".explanation .marks")) return;
  const wanted = target.matches("[data-focus]") ? target : target.querySelector("[data-focus]");
  if (wanted) wanted.focus();
  else if (document.activeElement === document.body) {
    (target.matches("[tabindex]") ? target : target.querySelector(".entry"))?.focus({ preventScroll: true });
  }
});

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll("[data-menu][open]")) menu.open = menu.contains(target);
  const { opens, closes, copies, dismiss } = target.closest("button")?.dataset ?? {};
  if (opens) disclose(opens, byId(opens).hidden);
  if (closes) disclose(closes, false);
  if (dismiss !== undefined) byId("alert").replaceChildren();
  if (copies) {
    getSelection().selectAllChildren(byId(copies));
    navigator.clipboard?.writeText(byId(copies).textContent).then(() => toast("notice", "Copied."));
  }
});

// A question about what was typed no longer holds once that is changed.
document.addEventListener("input", ({ target }) => target.form?.querySelector("[data-question]")?.replaceChildren());

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape") {
    byId("alert")?.replaceChildren();
    target.closest("form, .entry")?.querySelector("[data-cancel]")?.click();
    const menu = target.closest("[data-menu][open]");
    menu?.removeAttribute("open");
    menu?.querySelector("summary").focus();
  } else if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.matches("textarea")) {
    target.form.requestSubmit();
  }
});

// A page that comes back from the browser's back-forward memory may show what has since been forgotten.
window.addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// On a phone the tabs and the picture scroll sideways. scrollIntoView would move where Tab starts, too.
for (const middle of document.querySelectorAll('.pages [aria-current], .picture .user')) {
  const strip = middle.closest("nav, .picture");
  const [inner, outer] = [middle, strip].map((element) => element.getBoundingClientRect());
  strip.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
}
