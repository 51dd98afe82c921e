// Keeps the page up to date, and sends its forms. The server draws everything.

// The other pages cost the controller more, and change more slowly.
const REFRESH_MILLIS = location.pathname === "/" ? 1000 : 3000;
const OFFLINE_AFTER_MILLIS = 6000;
// The second half of a double tap could land on the button that has just taken the first one's place.
const DEAF_MILLIS = 700;

const unreachablePictures = new Set();
let [isActing, deafUntil, isTouched, acts, messageTimer] = [false, 0, false, 0, 0];

// Changes only what differs, so that typed text, ticks and open details stay as they are.
function patch(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const { name } of [...shown.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const idOf = (node) => node.getAttribute?.("id");
  let next = shown.firstChild;
  for (const child of [...fresh.childNodes]) {
    const isSame = (old) => old?.nodeName === child.nodeName && idOf(old) === idOf(child);
    const old = idOf(child) ? [...shown.children].find(isSame) : isSame(next) && next;
    if (old && old === next) next = next.nextSibling;
    else shown.insertBefore(old || child, next);
    if (old) patch(old, child);
  }
  while (next) {
    const stale = next;
    next = next.nextSibling;
    stale.remove();
  }
}

const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

async function refresh() {
  const actsBefore = acts;
  try {
    const isLive = document.querySelector("main[data-live]");
    const response = await fetch(isLive ? location.href : "/frame", { signal: AbortSignal.timeout(OFFLINE_AFTER_MILLIS) });
    const fresh = await parse(response);
    document.getElementById("offline").hidden = response.ok;
    if (!response.ok || isTouched || acts !== actsBefore) return;
    fresh.querySelectorAll("img").forEach((picture) => unreachablePictures.has(picture.getAttribute("src")) && picture.remove());
    document.querySelectorAll(isLive ? "[data-live]" : "#troubles").forEach((shown) => patch(shown, fresh.getElementById(shown.id)));
    document.title = fresh.title;
    restoreTicks();
  } catch {
    document.getElementById("offline").hidden = false;
  }
}

// The ticks outlast a look at another page.
const ticks = () => [...document.querySelectorAll(".checklist input")];
const ordersShown = () => document.querySelector(".orders")?.id;
document.addEventListener("change", () => {
  if (ordersShown()) sessionStorage.ticks = JSON.stringify([ordersShown(), ticks().map((tick) => tick.checked)]);
});
function restoreTicks() {
  const [orders, ticked] = JSON.parse(sessionStorage.ticks ?? "[]");
  if (orders && orders === ordersShown()) ticks().forEach((tick, step) => (tick.checked = ticked[step]));
  else if (document.getElementById("rig")) sessionStorage.removeItem("ticks");
}
restoreTicks();

function say(text) {
  const message = document.getElementById("message");
  [message.textContent, message.hidden] = [text, !text];
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => (message.hidden = true), 15000);
}

document.addEventListener("submit", async (event) => {
  const [form, button] = [event.target, event.submitter];
  if (form.method !== "post") return;
  event.preventDefault();
  const isStop = button.value === "stop";
  if (!isStop && (isActing || performance.now() < deafUntil)) return;
  // Before the question, so that the act is for the page that was seen.
  const body = new URLSearchParams(new FormData(form, button));
  if (button.dataset.ask && !confirm(button.dataset.ask)) return;
  isActing = true;
  document.body.classList.add("busy");
  say("");
  try {
    const response = await fetch("/act", { method: "POST", body, redirect: "manual" });
    if (response.type !== "opaqueredirect") say((await parse(response)).querySelector("#failure, body:not(:has(#failure))").textContent);
    else if (form.dataset.then) return location.assign(form.dataset.then);
    else form.reset();
  } catch {
    say(isStop ? "The rig was NOT stopped. Use its own button, or cut its power." : "The rig does not answer. Look at the page before you try again.");
  }
  acts += 1;
  await refresh();
  [isActing, deafUntil] = [false, performance.now() + DEAF_MILLIS];
  setTimeout(() => document.body.classList.remove("busy"), DEAF_MILLIS);
});

function dropPicture(picture) {
  unreachablePictures.add(picture.getAttribute("src"));
  picture.remove();
}
document.addEventListener("error", ({ target }) => target.nodeName === "IMG" && dropPicture(target), true);
[...document.images].filter((picture) => picture.complete && !picture.naturalWidth).forEach(dropPicture);

// Nothing moves under a finger.
document.addEventListener("pointerdown", () => (isTouched = true));
for (const end of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(end, () => (isTouched = false));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
document.getElementById("print")?.addEventListener("click", () => print());
document.getElementById("message")?.addEventListener("click", () => say(""));

(async () => {
  while (document.querySelector("[data-live]")) {
    await new Promise((wake) => setTimeout(wake, REFRESH_MILLIS));
    if (!document.hidden) await refresh();
  }
})();
