// What htmx does not do: the CSRF header, focus, small disclosures, and the upload with its progress.
"use strict";

const byId = (id) => document.getElementById(id);
const csrfToken = () => document.querySelector('meta[name="csrf-token"]').content;
const UNREACHABLE = "memthru did not answer. Check that it is running, then try again.";
let noticeTimer;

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

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful && !detail.requestConfig.elt.matches("[data-quiet]")) byId("alert").replaceChildren();
});

// A search is kept in the address, so that Back finds it.
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful && detail.requestConfig.elt.matches("[data-address]")) history.replaceState(null, "", detail.xhr.responseURL);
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

// On a phone the pages and the picture scroll sideways. scrollIntoView would move where Tab starts, too.
for (const middle of document.querySelectorAll('nav [aria-current="page"], .picture .user')) {
  const strip = middle.closest("nav, .picture");
  const [inner, outer] = [middle, strip].map((element) => element.getBoundingClientRect());
  strip.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
}

function showProgress(text, share) {
  const bar = byId("importing").querySelector("progress");
  byId("importing").hidden = false;
  if (byId("import-step").textContent !== text) byId("import-step").textContent = text;
  if (share === null) bar.removeAttribute("value");
  else bar.value = share;
}

// Resolves to the report's HTML, which the server rendered and escaped. See files.py for the lines.
function upload(form, file, fields) {
  const address = new URL(form.dataset.upload, location.href);
  address.searchParams.set("name", file.name);
  for (const [name, value] of fields) if (name !== "file" && value) address.searchParams.set(name, value);
  const request = new XMLHttpRequest();
  const lastLine = () => JSON.parse(request.responseText.slice(-200000).split("\n").at(-2) ?? "{}");
  return new Promise((resolve, reject) => {
    request.upload.onprogress = ({ loaded, total }) => showProgress(`Sending ${file.name}…`, loaded / total || null);
    request.onprogress = () => {
      if (isReport(request)) showProgress(`Reading ${file.name}…`, lastLine().share ?? null);
    };
    request.onload = () => {
      const signIn = request.getResponseHeader("HX-Redirect");
      if (signIn) location.assign(signIn);
      else if (isReport(request) && lastLine().html) resolve(lastLine().html);
      else if (request.getResponseHeader("HX-Retarget")) resolve(request.responseText);
      else reject(new Error(`The import was cut off (status ${request.status}).`));
    };
    request.onerror = () => reject(new Error("The file could not be sent. If it is a folder, zip it first."));
    request.open("POST", address);
    request.setRequestHeader("X-CSRF-Token", csrfToken());
    request.setRequestHeader("HX-Request", "true");
    showProgress(`Sending ${file.name}…`, 0);
    request.send(file);
  });
}

const isReport = (request) => request.getResponseHeader("Content-Type")?.startsWith("application/x-ndjson");

const importer = byId("import");
if (importer) {
  let queue = Promise.resolve();
  let waiting = 0;
  const fileOf = new WeakMap();
  const show = (html, file) => {
    const failed = html.includes('id="failure"');
    htmx.swap(failed ? "#alert" : "#imported", html, { swapStyle: "afterbegin" });
    if (failed) return;
    const result = byId("imported").firstElementChild;
    fileOf.set(result, file);
    if (result.matches(".failed")) byId("import-options").open = true;
  };
  const bring = (files, fields = new FormData(importer)) => {
    for (const file of files) {
      waiting += 1;
      queue = queue
        .then(() => upload(importer, file, fields))
        .then((html) => show(html, file))
        .catch((error) => toast("alert", error.message, "failed"))
        .finally(() => (byId("importing").hidden = --waiting === 0));
    }
  };
  // A preview's or a failure's button sends its file again, with the options as they are now.
  importer.addEventListener("click", ({ target }) => {
    if (!target.dataset.again) return;
    const [result, fields] = [target.closest(".result"), new FormData(importer)];
    if (target.dataset.again === "add") fields.delete("dry_run");
    bring([fileOf.get(result)], fields);
    result.remove();
  });
  importer.addEventListener("submit", (event) => event.preventDefault());
  window.addEventListener("beforeunload", (event) => waiting && event.preventDefault());
  const picker = importer.elements.file;
  picker.addEventListener("change", () => {
    bring([...picker.files]);
    picker.value = "";
  });
  // The whole page takes the drop: a near miss would otherwise open the file in the browser.
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      event.preventDefault();
      importer.classList.toggle("dropping", name === "dragover");
      if (name === "drop") bring([...event.dataTransfer.files]);
    });
  }
}
