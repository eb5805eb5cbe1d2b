// Runs the review page. Actions run one at a time, and the page shows a change only once the
// server has written it. The user's text reaches the page through textContent alone.

const $ = (id) => document.getElementById(id);
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

const FIRST_GUESS_SECONDS = 20; // for a passage, until the reviewer's own pace is known
const LONGEST_SECONDS = 180; // a longer time on one passage was a break
const DOUBLE_PRESS_MS = 400; // nobody reads a passage this fast
const CONTEXT_STEP = 400;

let passages, types, decisions; // from the server
let index; // the passage on show
let units; // its words or characters
let anchor, cursor; // the two ends of the selection, each a range
let isExtended = false; // whether the selection was made with Shift, and awaits a type
let isDragging = false;
let byCharacter = false;
let contextLength = 0;
let lastType, shownAt, finishedAt;
const undoStack = [];
const paces = JSON.parse(sessionStorage.paces ?? `[${FIRST_GUESS_SECONDS}]`);

const marks = () => decisions[index].marks;
const selection = () => cursor && union(anchor, cursor);
const labelOf = (type) => types.find((each) => each.type === type)?.label ?? type;

// Talking to the server

async function request(path, body) {
  const address = new URL(path, location);
  address.searchParams.set("token", new URLSearchParams(location.search).get("token"));
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const reply = await fetch(address, options).catch(() => null);
  if (!reply || reply.status === 403) {
    throw Error("That did not work, because the server has stopped. Every mark on the page is saved. " +
      "Run leakbench audit review again, and open the address that it prints.");
  }
  if (reply.status === 409) {
    decisions = await request("/decisions");
    throw Error("That was not saved, because another tab has changed this passage. " +
      "Its marks are now shown. Check them, and try again.");
  }
  if (!reply.ok) throw Error(await reply.text());
  return reply.json();
}

async function save(newMarks, done = false, seen = marks()) {
  decisions[index] = await request("/decisions", { index, seen, marks: newMarks, done });
}

const queue = [];

// After a failure, the keys that were typed ahead are dropped: they were meant for another state.
async function act(action) {
  if (queue.push(action) > 1) return;
  document.body.ariaBusy = true;
  while (queue.length) {
    try {
      await queue[0]();
      if (queue[0] !== refresh) $("message").textContent = "";
      queue.shift();
    } catch (error) {
      $("message").textContent = error.message;
      queue.length = 0;
    }
    if (index !== undefined) render();
  }
  document.body.ariaBusy = false;
}

// Actions

async function refresh() {
  decisions = await request("/decisions").catch(() => decisions);
}

function show(newIndex) {
  index = Math.max(0, Math.min(newIndex, passages.length - 1));
  history.replaceState(null, "", `#${index + 1}`);
  shownAt = Date.now();
  contextLength = 0;
  $("before").textContent = $("after").textContent = "";
  $("passage").dir = isRightToLeft(passages[index].text) ? "rtl" : "ltr";
  select(undefined);
  setByCharacter(false);
  scrollTo(0, 0);
}

function setByCharacter(value) {
  byCharacter = value;
  units = (byCharacter ? characters : words)(passages[index].text);
  if (cursor) select(units.find((unit) => overlaps(unit, selection())));
}

function select(range, extend = false) {
  cursor = range;
  isExtended = extend && Boolean(range);
  if (!extend || !anchor) anchor = range;
}

// Returns the places where the cursor can rest. A mark is one place, however many words it has.
function stops() {
  if (byCharacter) return units;
  const unmarked = units.filter((unit) => !marks().some((mark) => overlaps(mark, unit)));
  return [...unmarked, ...marks()].sort((a, b) => a.start - b.start);
}

function nearestOnNextLine(direction) {
  const box = ({ start }) => $("text").querySelector(`[data-start="${start}"]`)?.getClientRects()[0];
  const from = $("text").querySelector(".cursor").getClientRects()[0];
  const lines = (to) => Math.round(Math.abs(to.y - from.y) / from.height);
  const distance = (to) => lines(to) * 1e4 + Math.abs(to.left + to.right - from.left - from.right);
  return stops()
    .filter((stop) => (box(stop)?.y - from.y) * direction > from.height / 2)
    .sort((a, b) => distance(box(a)) - distance(box(b)))[0];
}

function move(key, extend) {
  const counted = stops().filter((stop) => overlaps(stop, passages[index]));
  const forward = $("passage").dir === "rtl" ? "ArrowLeft" : "ArrowRight";
  let to;
  if (key === "Home" || (!cursor && [forward, "ArrowDown"].includes(key))) to = counted[0];
  else if (key === "End" || !cursor) to = counted.at(-1);
  else if (key === "ArrowDown") to = nearestOnNextLine(1);
  else if (key === "ArrowUp") to = nearestOnNextLine(-1);
  else if (key === forward) to = stops().find((stop) => stop.start >= cursor.end);
  else to = stops().findLast((stop) => stop.end <= cursor.start);
  if (to) select(to, extend);
}

async function change(newMarks) {
  const before = marks();
  await save(newMarks);
  if (JSON.stringify(before) !== JSON.stringify(marks())) undoStack.push({ index, before, after: marks() });
}

async function mark(type) {
  if (!cursor) throw Error("Select some words first, with the arrow keys or the mouse.");
  const range = byCharacter ? selection() : withBrackets(passages[index].text, selection());
  await change([...marks().filter((each) => !overlaps(each, range)), { ...range, type }]);
  lastType = type;
  select(range);
}

async function unmark() {
  if (!cursor) return;
  const range = selection();
  await change(marks().filter((each) => !overlaps(each, range)));
  select(units.find((unit) => overlaps(unit, range)));
}

async function undo() {
  const last = undoStack.at(-1);
  if (!last) throw Error("There is nothing to undo in this tab.");
  if (last.index !== index) show(last.index);
  undoStack.pop();
  if (last.before) await save(last.before, false, last.after);
  select(undefined);
}

async function finish() {
  if (isExtended && overlaps(selection(), passages[index])) {
    throw Error("The selected words have no type yet. Press a type's key, or Esc to leave them.");
  }
  const wasDone = decisions[index].done;
  if (!wasDone && Date.now() - finishedAt < DOUBLE_PRESS_MS) {
    throw Error("That looked like a double press, so this passage is not done yet.");
  }
  // In a long passage, Enter first scrolls through what has not been read.
  const fold = Math.min($("controls").getBoundingClientRect().top, innerHeight);
  const bottom = [...$("text").querySelectorAll(".counted")].at(-1).getBoundingClientRect().bottom;
  if (!wasDone && bottom > fold) return scrollBy(0, Math.max(fold * 0.8, 40));
  await change(joinedMarks(passages[index].text, marks()));
  await save(marks(), true);
  undoStack.push({ index });
  if (!wasDone) paces.push(Math.min((Date.now() - shownAt) / 1000, LONGEST_SECONDS));
  sessionStorage.paces = JSON.stringify(paces);
  await refresh();
  const open = [...decisions.keys()].filter((each) => !decisions[each].done);
  show(open.find((each) => each > index) ?? open[0] ?? index + 1);
  finishedAt = Date.now();
}

// Each press shows more of the document. Once all that was kept is on show, it hides it again.
async function widen() {
  const [before, after] = (await request(`/context?index=${index}`)).map((each) => [...each]);
  const longest = Math.max(before.length, after.length);
  if (!longest) throw Error("The document has no more text.");
  contextLength = contextLength >= longest ? 0 : contextLength * 2 + CONTEXT_STEP;
  $("before").textContent = displayed(before.slice(Math.max(0, before.length - contextLength)).join(""));
  $("after").textContent = displayed(after.slice(0, contextLength).join(""));
  $("text").scrollIntoView({ block: "nearest" });
}

const COMMANDS = {
  Enter: finish,
  ",": () => show(index - 1),
  ".": () => show(index + 1),
  z: undo,
  w: widen,
  x: () => setByCharacter(!byCharacter),
  Backspace: unmark,
  Delete: unmark,
  Escape: () => select(undefined),
};

function actionFor(key) {
  const type = types.find((each) => each.key === key)?.type;
  return COMMANDS[key] ?? (type && (() => mark(type)));
}

// Drawing

function render() {
  const done = decisions.filter((each) => each.done).length;
  const left = passages.length - done;
  const recent = paces.slice(-30);
  const minutes = Math.ceil((left * recent.reduce((a, b) => a + b)) / recent.length / 60);
  const time = minutes < 90 ? `${minutes} min` : `${(minutes / 60).toFixed(1)} hours`;
  $("progress").textContent = `${done} of ${passages.length} done${left ? ` · about ${time} left` : ""}`;
  $("bar").value = done / passages.length;
  $("finished").hidden = left > 0;
  $("position").textContent = `Passage ${index + 1}`;
  $("done").hidden = !decisions[index].done;
  $("characters").ariaPressed = byCharacter;
  $("widen").ariaPressed = contextLength > 0;
  for (const button of $("types").children) button.ariaPressed = button.dataset.type === lastType;
  renderText();
}

function renderText() {
  const { text, start, end } = passages[index];
  const letters = [...text], selected = selection();
  const ranges = [{ start: 0, end: letters.length }, { start, end }, ...units, ...marks(), anchor, cursor];
  const cuts = [...new Set(ranges.flatMap((each) => (each ? [each.start, each.end] : [])))].sort((a, b) => a - b);
  const spans = cuts.slice(1).map((cut, at) => {
    const piece = { start: cuts[at], end: cut };
    const span = element("span", displayed(letters.slice(piece.start, piece.end).join("")));
    const marked = marks().find((each) => overlaps(each, piece));
    span.dataset.start = piece.start;
    if (marked || units.some((unit) => overlaps(unit, piece))) span.dataset.word = "";
    if (marked?.start === piece.start) {
      span.dataset.label = marked.start < start ? "Starts earlier: not counted" : labelOf(marked.type);
    }
    span.className = overlaps(piece, { start, end }) ? "counted" : "dim";
    if (marked) span.classList.add("marked");
    if (cursor && overlaps(selected, piece)) span.classList.add("selected");
    if (cursor && overlaps(cursor, piece)) span.classList.add("cursor");
    return span;
  });
  $("text").replaceChildren(...spans);
  const type = marks().find((each) => cursor && overlaps(each, selected))?.type;
  $("selected").textContent = cursor ? slice(text, selected) + (type ? `, marked ${labelOf(type)}` : "") : "";
}

// Input

function onKey(event) {
  let key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // On a keyboard with another alphabet, a letter is known by its place.
  if (/^[^\0-\x7f]$/.test(key) && event.code.startsWith("Key")) key = event.code[3].toLowerCase();
  if (event.altKey || ((event.ctrlKey || event.metaKey) && (key !== "z" || event.shiftKey))) return;
  if (key === "Enter" && event.target.matches("button")) return;
  if (/^(Arrow|Home$|End$)/.test(key)) {
    act(() => move(key, event.shiftKey));
    act(() => $("text").querySelector(".cursor")?.scrollIntoView({ block: "nearest" }));
  } else if (!actionFor(key)) return;
  else if (!event.repeat) act(actionFor(key));
  event.preventDefault();
  $("passage").focus({ preventScroll: true });
}

function stopAt(event) {
  const start = Number(document.elementFromPoint(event.clientX, event.clientY)?.dataset.start);
  return stops().find((stop) => stop.start <= start && start < stop.end);
}

function onMouseDown(event) {
  const stop = event.button === 0 && stopAt(event);
  if (!stop) return;
  isDragging = true;
  act(() => select(stop, event.shiftKey));
}

function onMouseMove(event) {
  const stop = isDragging && stopAt(event);
  if (stop && stop.start !== cursor?.start) act(() => select(stop, true));
}

function onMouseUp() {
  if (!isDragging) return;
  isDragging = false;
  act(() => mark(marks().find((each) => overlaps(each, selection()))?.type ?? lastType));
}

function onButton(event) {
  const { key, type } = event.target.closest("button")?.dataset ?? {};
  if (type) act(() => mark(type));
  else if (key) act(actionFor(key));
  $("passage").focus({ preventScroll: true });
}

act(async () => {
  const overview = await request("/overview");
  decisions = await request("/decisions");
  passages = overview.passages;
  types = overview.guide.types;
  lastType = types[0].type;
  $("reviewer").textContent = overview.reviewer;
  $("folder").textContent = overview.folder;
  $("guide").textContent = overview.guide.title;
  $("rules").prepend(...overview.guide.rules.map((rule) => element("li", rule)));
  for (const { type, label, key } of types) {
    const button = element("button", ` ${label}`);
    button.prepend(element("kbd", key.toUpperCase()));
    button.dataset.type = button.title = type;
    $("types").append(button);
  }
  const reloadedAt = parseInt(location.hash.slice(1));
  show(reloadedAt ? reloadedAt - 1 : decisions.findIndex((each) => !each.done));
  addEventListener("keydown", onKey);
  addEventListener("mousemove", onMouseMove);
  addEventListener("mouseup", onMouseUp);
  addEventListener("focus", () => act(refresh));
  $("text").addEventListener("mousedown", onMouseDown);
  $("controls").addEventListener("click", onButton);
  $("passage").focus({ preventScroll: true });
});
