// Keeps the page up to date, and sends its forms. The server draws everything.

// The other pages cost the controller more, and change more slowly.
const REFRESH_MILLIS = location.pathname === "/" ? 1000 : 3000;
const HIDDEN_REFRESH_MILLIS = 3000;
const OFFLINE_AFTER_MILLIS = 4000;
// Whoever pressed STOP must hear within three seconds that it has not worked.
const STOP_WITHIN_MILLIS = 2500;
// The controller gives up on an act after a minute.
const ACT_WITHIN_MILLIS = 65000;
const [FORBIDDEN, CONFLICT] = [403, 409];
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

const show = (id, isShown) => (document.getElementById(id).hidden = !isShown);

// `cause` is the id of the banner that says why the page is out of date.
function showCutOff(cause) {
  for (const id of ["offline", "locked"]) show(id, id === cause);
  document.body.classList.toggle("cut-off", Boolean(cause));
  if (cause) {
    document.body.classList.add("stale");
    document.title = `⚠ ${document.querySelector(`#${cause} strong`).textContent} – setsort`;
  }
}

async function refresh() {
  const actsBefore = acts;
  // A tab in the background needs only its title.
  const isLive = !document.hidden && document.querySelector("main[data-live]");
  try {
    const response = await fetch(isLive ? location.href : "/frame", { signal: AbortSignal.timeout(OFFLINE_AFTER_MILLIS) });
    const fresh = await parse(response);
    if (!fresh.getElementById("top")) return showCutOff(response.status === FORBIDDEN ? "locked" : "offline");
    showCutOff(null);
    document.title = fresh.title;
    if (fresh.querySelector("#troubles [value=resume]")) show("not-stopped", false);
    // Figures that could not be renewed stay, and look old.
    const hasFigures = response.status !== CONFLICT;
    document.body.classList.toggle("stale", !hasFigures || fresh.body.classList.contains("stale"));
    if (isTouched || acts !== actsBefore) return;
    fresh.querySelectorAll("img").forEach((picture) => unreachablePictures.has(picture.getAttribute("src")) && picture.remove());
    const parts = document.querySelectorAll(isLive && hasFigures ? "[data-live]" : "#troubles, #state");
    parts.forEach((shown) => patch(shown, fresh.getElementById(shown.id)));
    restoreTicks();
  } catch {
    showCutOff("offline");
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

const post = (body, signal) => fetch("/act", { method: "POST", body, signal, redirect: "manual" });
const isDone = (response) => response.type === "opaqueredirect";

// It waits for no other act. The request goes on after the warning, since a late stop is better than none.
async function stop() {
  const warning = setTimeout(() => show("not-stopped", true), STOP_WITHIN_MILLIS);
  const hasStopped = await post(new URLSearchParams({ act: "stop" })).then(isDone, () => false);
  clearTimeout(warning);
  show("not-stopped", !hasStopped);
  acts += 1;
  await refresh();
}

document.addEventListener("submit", async (event) => {
  const [form, button] = [event.target, event.submitter];
  if (form.method !== "post") return;
  event.preventDefault();
  if (button.value === "stop") return stop();
  if (isActing || performance.now() < deafUntil) return;
  // Before the question, so that the act is for the page that was seen.
  const body = new URLSearchParams(new FormData(form, button));
  const replacesBegunOrders = form.closest(".orders") && button.value !== "confirm" && ticks().some((tick) => tick.checked);
  const question = replacesBegunOrders ? "You have ticked some orders off. This works only if every piece still lies where it did. Go on?" : button.dataset.ask;
  if (question && !confirm(question)) return;
  isActing = true;
  document.body.classList.add("busy");
  say("");
  try {
    const response = await post(body, AbortSignal.timeout(ACT_WITHIN_MILLIS));
    if (!isDone(response)) say((await parse(response)).querySelector("#failure, body:not(:has(#failure))").textContent);
    else if (form.dataset.then) return location.assign(form.dataset.then);
    else form.reset();
  } catch {
    say("The rig has not answered, so this may or may not be done. Look at the page before you try again.");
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
document.getElementById("message").addEventListener("click", () => say(""));
document.getElementById("not-stopped").addEventListener("click", () => show("not-stopped", false));
document.addEventListener("visibilitychange", () => document.hidden || refresh());

(async () => {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, document.hidden ? HIDDEN_REFRESH_MILLIS : REFRESH_MILLIS));
    await refresh();
  }
})();
