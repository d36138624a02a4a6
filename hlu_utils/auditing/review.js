// Deciding the images of the queue. The user's text only ever enters the page as text.
const $ = (selector) => document.querySelector(selector);
const cards = [...document.querySelectorAll(".cards li")];
const dialog = $("dialog");
const MOST_BUTTONS = 10;
const unstored = new Map(); // for a browser that keeps nothing
let at = 0;

const keyOf = (card) => `hlu ${audit.storage} ${card.dataset.image}`;

function decisionOn(card) {
  let label = unstored.get(card);
  try {
    label ??= localStorage.getItem(keyOf(card));
  } catch {}
  return audit.classes.includes(label) ? label : null;
}

function record(label) {
  try {
    localStorage.setItem(keyOf(cards[at]), label);
  } catch {
    unstored.set(cards[at], label);
    $("#kept").textContent = "This browser keeps nothing, so download before you close the page.";
  }
  refresh();
}

function decide(position) {
  record(audit.classes[position]);
  if (at + 1 < cards.length) open(at + 1);
  else dialog.close();
}

// It goes back first, if this image has no decision.
function undo() {
  if (decisionOn(cards[at]) === null) open(at - 1);
  record("");
  open(at);
}

function open(position) {
  at = Math.min(Math.max(position, 0), cards.length - 1);
  const card = cards[at], few = audit.classes.length <= MOST_BUTTONS;
  // With few classes, each keeps its key from image to image.
  const likely = JSON.parse(card.dataset.choices), choices = few ? [...audit.classes.keys()] : likely;
  const buttons = choices.slice(0, MOST_BUTTONS).map((choice, place) => {
    const button = document.createElement("button"), label = audit.classes[choice];
    button.textContent = `${(place + 1) % 10} · ${label.slice(0, 120)}`;
    button.setAttribute("aria-pressed", label === decisionOn(card));
    button.classList.toggle("suggested", choice === likely[0]);
    button.onclick = () => decide(choice);
    return button;
  });
  $("#choices").replaceChildren(...buttons);
  $("#facts").replaceChildren(...[...card.children].slice(1).map((part) => part.cloneNode(true)));
  $("#place").textContent = `${at + 1} of ${cards.length}`;
  $("#other").hidden = few;
  $("#other").reset();
  $("dialog img").src = card.querySelector("img").src;
  if (!dialog.open) dialog.showModal();
  dialog.focus();
}

// Text that a spreadsheet would run is guarded as hlu guards it.
function decisionsFile() {
  const cell = (text, guard) => `"${/^'*[=+\-@\t\r]/.test(text) ? guard : ""}${text.replaceAll('"', '""')}"`;
  const decided = cards.filter((card) => decisionOn(card) !== null);
  const rows = decided.map((card) => `${cell(card.dataset.image, "./")},${cell(decisionOn(card), "'")}\n`);
  const text = `\uFEFFimage,label\n${rows.join("")}`;
  // Named by its content, or the browser would rename a second download and spoil the command.
  const digest = [...text].reduce((sum, letter) => (31 * sum + letter.codePointAt(0)) % 1679609, 0);
  return { text, size: rows.length, name: `decisions-${digest.toString(36)}.csv` };
}

function refresh() {
  for (const card of cards) {
    const label = decisionOn(card);
    card.querySelector(".decision").textContent = label === null ? "" : `✓ ${label.slice(0, 120)}`;
  }
  const { size, name } = decisionsFile();
  $("#count").textContent = `${size} of ${cards.length} decided`;
  const left = cards.slice(0, audit.needed).filter((card) => decisionOn(card) === null).length;
  $("#goal").textContent = left ? `${left} more for an estimate.` : "Close to download, or go on for a narrower estimate.";
  $("#close").classList.toggle("main", !left);
  $("#command").textContent = audit.command ? `${audit.command} --checked ${name}` : `checked="${name}"`;
  $("#download").disabled = $("#next").hidden = !size;
}

$("#download").onclick = () => {
  const { text, name } = decisionsFile();
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
};
$("#start").onclick = () => open(cards.findIndex((card) => decisionOn(card) === null));
$("#back").onclick = () => open(at - 1);
$("#on").onclick = () => open(at + 1);
$("#undo").onclick = undo;
$("#close").onclick = () => dialog.close();
$("#names").append(...audit.classes.map((label) => new Option("", label)));
$("#other").onsubmit = (event) => {
  event.preventDefault();
  const position = audit.classes.indexOf($("input").value);
  if (position >= 0) decide(position);
  else $("input").select();
};
cards.forEach((card, position) => (card.querySelector("button").onclick = () => open(position)));
dialog.onclose = () => $("#progress").scrollIntoView({ block: "nearest" });
dialog.onkeydown = (event) => {
  // A key that is held down must not decide images that nobody has seen.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target === $("input")) return;
  const actions = { ArrowLeft: $("#back").onclick, ArrowRight: $("#on").onclick, Backspace: undo };
  if (event.target === dialog) actions.Enter = () => decide(JSON.parse(cards[at].dataset.choices)[0]);
  const action = actions[event.key] ?? $("#choices").children["1234567890".indexOf(event.key)]?.onclick;
  if (action) event.preventDefault(), action();
};
addEventListener("storage", refresh);
refresh();
