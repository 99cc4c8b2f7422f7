// The Import page: each file is sent once for its preview, and again when it is added. It uses panel.js.
"use strict";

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
const fileOf = new WeakMap();
const addButtons = () => [...importer.querySelectorAll("[data-adds]")];
let queue = Promise.resolve();
let waiting = 0;

function refresh() {
  if (waiting === 0) byId("importing").hidden = true;
  byId("add-all").hidden = waiting > 0 || addButtons().length < 2;
}

function show(html, file) {
  const refused = html.includes('id="failure"');
  htmx.swap(refused ? "#alert" : "#imported", html, { swapStyle: "afterbegin" });
  if (refused) return;
  const result = byId("imported").firstElementChild;
  fileOf.set(result, file);
  // A message names an option in quotation marks.
  if (result.textContent.includes("“")) byId("import-options").open = true;
  settle();
}

function bring(file, preview) {
  const fields = new FormData(importer);
  const options = () => new URLSearchParams([...new FormData(importer)].filter(([name]) => name !== "file")).toString();
  const asked = options();
  if (preview) fields.set("dry_run", "1");
  waiting += 1;
  queue = queue
    .then(() => upload(importer, file, fields))
    .then((html) => (preview && options() !== asked ? bring(file, true) : show(html, file)))
    .catch((error) => toast("alert", error.message, "failed"))
    .finally(() => {
      waiting -= 1;
      refresh();
    });
  refresh();
}

function sendAgain(result, preview) {
  result.remove();
  bring(fileOf.get(result), preview);
}

importer.addEventListener("click", ({ target }) => {
  if (target.matches("#add-all button")) addButtons().reverse().forEach((button) => sendAgain(button.closest(".result"), false));
  if (target.matches("[data-adds]")) sendAgain(target.closest(".result"), false);
  if (target.matches("[data-discards]")) target.closest(".result").remove();
  refresh();
});

// A changed option makes every preview again, so that what is added is what was shown.
importer.addEventListener("change", ({ target }) => {
  if (target.type === "file") {
    for (const file of target.files) bring(file, true);
    target.value = "";
  } else {
    [...importer.querySelectorAll("[data-pending]")].reverse().forEach((result) => sendAgain(result, true));
  }
});
importer.addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("beforeunload", (event) => (waiting || addButtons().length) && event.preventDefault());

// The whole page takes the drop: a near miss would otherwise open the file in the browser.
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    importer.classList.toggle("dropping", name === "dragover");
    if (name === "drop") for (const file of event.dataTransfer.files) bring(file, true);
  });
}
