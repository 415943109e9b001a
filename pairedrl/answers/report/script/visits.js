// The address says what is shown: #VIEW/ID?FILTER=VALUE. A visit is one entry of the browser's history, and remembers
// the rest: how far each list was unfolded, the scroll position and the focus.
const FOCUSABLE = "a, button, input, select, summary, [tabindex]";
let here, visit;

function address(view, id, filters = {}) {
  const query = String(new URLSearchParams(Object.entries(filters).filter(([, value]) => value)));
  return `#${view}${id ? `/${encodeURIComponent(id).replaceAll("%3A", ":")}` : ""}${query && `?${query}`}`;
}
const addressOf = (item, filters) => address(item.view, item.id, filters);
const linkTo = (item, label = item.label, filters = {}) => el("a", { href: addressOf(item, filters) }, label);

function readAddress() {
  const [, view, id = "", query = ""] = location.hash.match(/^#?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/s);
  // Unlike decodeURIComponent, this takes a link that was cut off in the middle of an escape.
  const unescaped = new URLSearchParams(`id=${id.replace(/[+&]/g, encodeURIComponent)}`).get("id");
  return { view: view || "overview", id: unescaped, filters: Object.fromEntries(new URLSearchParams(query)) };
}

const visits = new Map();
const focusIndex = () => [...$("view").querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
const focusAt = (index) => $("view").querySelectorAll(FOCUSABLE)[index]?.focus({ preventScroll: true });

function leaveVisit() {
  if (!visit) return;
  Object.assign(visit, { scroll: scrollY, focus: focusIndex() });
  try {
    sessionStorage.setItem(visit.key, JSON.stringify(visit));
  } catch {
    // Without storage a reload starts at the top. Back still works.
  }
}

function storedVisit(key) {
  try {
    return JSON.parse(sessionStorage.getItem(key));
  } catch {
    return null;
  }
}

function enterVisit() {
  const key = history.state?.key ?? `pairedrl visit ${Math.random()}`;
  history.replaceState({ key }, "");
  visit = visits.get(key) ?? storedVisit(key) ?? { key, shown: {} };
  visits.set(key, visit);
  here = readAddress();
}

/** Draws the view again where the reader is. */
function redraw(select) {
  const scroll = scrollY,
    focus = focusIndex();
  draw(select);
  scrollTo(0, scroll);
  if (!select) focusAt(focus);
}

function isInSight(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/** Draws the view again after a change of the marks, which makes rows of buttons taller or shorter. What surrounds the
 * `pressed` row stays where it is in the window, and that row gets the focus. Without one, the first in sight stays. */
function redrawAround(pressed) {
  const rows = () => [...$("view").querySelectorAll(".actions")],
    topOf = (row) => (row.closest("li") ?? row.parentNode).getBoundingClientRect().top;
  const before = rows(),
    anchor = pressed ?? before.find(isInSight);
  if (!before.includes(anchor)) return redraw();
  const top = topOf(anchor),
    { key } = anchor.dataset;
  redraw();
  const after = rows(),
    twin = after.find((row) => key && row.dataset.key === key) ?? after[before.indexOf(anchor)] ?? after.at(-1);
  if (pressed) (twin?.querySelector("button") ?? $("view").querySelector("h1")).focus({ preventScroll: true });
  if (!twin) return;
  // The browser cannot scroll past the end, so a view that became shorter is lengthened.
  const scroll = scrollY + topOf(twin) - top,
    lacking = scroll + innerHeight - document.body.offsetHeight;
  if (scroll > 0 && lacking > 0) $("view").style.minHeight = `${$("view").offsetHeight + Math.ceil(lacking)}px`;
  scrollTo(0, scroll);
}

/** A filter changes the address, but adds no step for Back. The `select` that it came from stays in the page. */
function setFilters(filters, select) {
  history.replaceState(history.state, "", address(here.view, here.id, { ...here.filters, ...filters }));
  here = readAddress();
  visit.shown = {};
  redraw(select);
}
