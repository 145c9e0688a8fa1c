// Keeps the page in step with the manager, and sends it commands. The server draws everything.

const PAUSE = 1_000, PAUSE_WHEN_HIDDEN = 15_000, LONGEST_PAUSE = 30_000;
const STALE_AFTER = 5_000, GIVE_UP_AFTER = 35_000, OUTCOME_STAYS = 6_000;
const TOKEN = "trimtab-token";

const find = selector => document.querySelector(selector);
const [filter, stale, signIn, dialog, outcome] = ["#filter", "#stale", "#sign-in", "#confirm", "#outcome"].map(find);
const subject = find("header span").textContent;

let answeredAt = find("#main .tiles") && new Date();
let isDue = false, isCommanding = false, wake = () => {}, dismissal;

// Gives the body of the answer. An error has the manager's words, and its status if there was an answer.
async function call(method, path) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = token ? { Authorization: `Bearer ${token}` } : { From: "dashboard" };
  let response, body;
  try {
    response = await fetch(path, { method, headers, cache: "no-store", signal: AbortSignal.timeout(GIVE_UP_AFTER) });
    body = await response.text();
  } catch {
    throw new Error("the manager can't be reached");
  }
  if (response.ok) return body;
  const isJson = response.headers.get("Content-Type") === "application/json";
  const message = isJson ? JSON.parse(body).error : `the answer was HTTP ${response.status}`;
  throw Object.assign(new Error(message), { status: response.status });
}

// Makes `old` like `fresh`. Nodes that stay are kept, and with them selection, scroll and open details.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element)) return void (old.data = fresh.data);
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const key = node => `${node.nodeName}#${node.id}`;
  const spare = Map.groupBy(old.childNodes, key);
  const children = [...fresh.childNodes].map(child => {
    const kept = spare.get(key(child))?.shift();
    if (kept) morph(kept, child);
    return kept ?? child;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = old.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else old.insertBefore(child, next);
  }
}

function clock(date) {
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString([], { ...day, hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
}

function show(html) {
  const template = Object.assign(document.createElement("template"), { innerHTML: html });
  for (const time of template.content.querySelectorAll("time")) time.textContent = clock(new Date(time.dateTime));
  const focused = document.activeElement, row = focused.closest("tr[id]");
  for (const part of [...template.content.children]) morph(document.getElementById(part.id), part);
  // A node that has moved has lost the focus, and a row that has moved to another table is a new node.
  const heir = focused.isConnected ? focused : row && document.getElementById(row.id)?.querySelector("button");
  if (heir !== document.activeElement) heir?.focus({ preventScroll: true });
}

// The page is `live`, `stale` or `locked`.
function enter(state, headline) {
  document.body.className = state;
  stale.hidden = state !== "stale";
  signIn.hidden = state !== "locked";
  filter.hidden = state === "locked";
  document.title = `${headline} · ${subject} · trimtab`;
}

function goStale(cause) {
  const gist = answeredAt ? `: what is below is stale, since ${clock(answeredAt)}` : "";
  const say = (selector, text) => find(selector).textContent === text || (find(selector).textContent = text);
  say("#stale h1 span", gist);
  say("#stale p", `Still trying: ${cause}.`);
  enter("stale", "No answer");
}

function lock(cause) {
  const hadToken = sessionStorage.getItem(TOKEN) !== null;
  sessionStorage.removeItem(TOKEN);
  for (const part of ["#nav", "#identity", "#main"]) find(part).replaceChildren();
  answeredAt = null;
  outcome.hidden = true;
  dialog.close();
  find("#sign-in p").textContent = hadToken && cause ? `Refused: ${cause}.` : "";
  enter("locked", "Sign in");
  find("#token").focus();
}

async function update() {
  const token = sessionStorage.getItem(TOKEN);
  // An answer to someone who has signed out since is not shown.
  const isCurrent = () => token === sessionStorage.getItem(TOKEN);
  const watchdog = setTimeout(() => isCurrent() && goStale("the manager is slow to answer"), STALE_AFTER);
  try {
    const html = await call("GET", `dashboard/view?${new URLSearchParams({ filter: filter.value })}`);
    if (!isCurrent()) return;
    show(html);
    answeredAt = new Date();
    enter("live", find("#main h1").firstChild.data);
  } catch (error) {
    if (!isCurrent()) return;
    if (error.status === 401 || (error.status === 403 && token)) lock(error.message);
    else goStale(error.message);
  } finally {
    clearTimeout(watchdog);
  }
}

// The only caller of `update`, so requests never overlap. A slow manager spends at most a fifth of its time on a page.
async function poll() {
  for (;;) {
    const start = performance.now();
    isDue = false;
    await update();
    const least = document.hidden ? PAUSE_WHEN_HIDDEN : PAUSE;
    const pause = Math.min(Math.max(least, 4 * (performance.now() - start)), LONGEST_PAUSE);
    if (isDue) continue;
    await new Promise(resolve => {
      wake = resolve;
      if (signIn.hidden) setTimeout(resolve, pause);
    });
  }
}

function updateSoon() {
  isDue = true;
  wake();
}

function tell(tone, message) {
  clearTimeout(dismissal);
  outcome.className = `card ${tone}`;
  outcome.hidden = false;
  find("#outcome p").textContent = message;
  if (tone === "good") dismissal = setTimeout(() => (outcome.hidden = true), OUTCOME_STAYS);
}

function isConfirmed(button) {
  find("#confirm bdi").textContent = button.closest("tr").querySelector(".host bdi").textContent;
  find("#confirm p").textContent = button.dataset.confirm;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise(resolve => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

async function command(button) {
  // Read now: an update may turn the button into another while the question is open.
  const path = button.dataset.post, verb = button.textContent;
  if (isCommanding || (button.dataset.confirm && !(await isConfirmed(button)))) return;
  isCommanding = true;
  try {
    const { message } = JSON.parse(await call("POST", path));
    tell("good", message);
  } catch (error) {
    tell("bad", `${verb} failed: ${error.message}.${error.status ? "" : " It may still take effect."}`);
  }
  isCommanding = false;
  updateSoon();
}

function narrow(text) {
  filter.value = text;
  history.replaceState(null, "", text ? `?${new URLSearchParams({ filter: text })}` : location.pathname);
  updateSoon();
}

document.addEventListener("click", ({ target, detail: clicks }) => {
  // The second click of a double would land on the button that undoes the first.
  if (target.matches("[data-post]") && clicks < 2) command(target);
  if (target.matches("[data-filter]")) narrow(target.dataset.filter);
  if (target.matches("#outcome button")) outcome.hidden = true;
  if (target.matches("#sign-out")) lock();
});
signIn.addEventListener("submit", event => {
  event.preventDefault();
  sessionStorage.setItem(TOKEN, find("#token").value.trim());
  signIn.reset();
  updateSoon();
});
filter.addEventListener("input", () => narrow(filter.value));
document.addEventListener("visibilitychange", () => !document.hidden && signIn.hidden && updateSoon());
poll();
