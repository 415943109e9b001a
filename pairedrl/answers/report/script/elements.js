// Builds the page's elements. Users' text enters it only through `el`, as text nodes and attribute values.
const $ = (id) => document.getElementById(id);

/** Attributes and children that are null, undefined or false are left out. An attribute that is a function listens. */
function el(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value || value === "") node.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

/** Replaces all that surrounds `kept` with what surrounds `twin`, which lies as deep in a tree outside the page. */
function replaceAround(kept, twin) {
  for (; twin.parentNode; kept = kept.parentNode, twin = twin.parentNode) {
    const fresh = [...twin.parentNode.childNodes],
      place = fresh.indexOf(twin);
    for (const old of [...kept.parentNode.childNodes]) if (old !== kept) old.remove();
    kept.before(...fresh.slice(0, place));
    kept.after(...fresh.slice(place + 1));
  }
}

const number = (value) => value.toLocaleString("en");
const counted = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
const clipped = (text, most) => (text.length > most ? `${[...text].slice(0, most).join("").trimEnd()}…` : text);
const between = (items, mark) => items.filter(Boolean).flatMap((item, index) => (index ? [mark, item] : [item]));

/** Each part is a span, which the style isolates: a title that runs from right to left would else split the date. */
function note(...parts) {
  const spans = parts.map((part) => part && el("span", {}, part));
  return el("p", { class: "note" }, between(spans, " · "));
}
/** The same for plain text, as in an option. */
const isolated = (text) => (/[\u0590-\u08ff\u202a-\u202e]/.test(text) ? `\u2068${text}\u2069` : text);
const notice = (...children) => el("p", { class: "notice" }, children);
const button = (label, click, attributes = {}) => el("button", { type: "button", click, ...attributes }, label);
const section = (title, ...children) => el("section", {}, el("h2", {}, title), children);
const onward = (href, label) => el("p", { class: "all" }, el("a", { href }, `${label} →`));
const columns = (wide, narrow) =>
  el("div", { class: "columns" }, el("div", {}, wide), el("div", { class: "side" }, narrow));
const heading = (above, ...title) => [
  above && el("p", { class: "above" }, above),
  el("h1", { tabindex: "-1", dir: "auto" }, title),
];
const table = (head, rows) =>
  el(
    "div",
    { class: "wide" },
    el(
      "table",
      {},
      el(
        "tr",
        {},
        head.map((cell) => el("th", {}, cell)),
      ),
      rows.map((cells) =>
        el(
          "tr",
          {},
          cells.map((cell) => el("td", {}, cell ?? "–")),
        ),
      ),
    ),
  );

/** `text` from `low` to `high`, cut at every edge of the `spans`. Each piece has the last span that covers it. */
function pieces(text, low, high, spans) {
  const inside = spans.filter((span) => span.start < high && span.end > low);
  const edgesOf = (span) => [Math.max(span.start, low), Math.min(span.end, high)];
  const cuts = [...new Set([low, high, ...inside.flatMap(edgesOf)])].sort((a, b) => a - b);
  const indices = new Map(cuts.map((cut, index) => [cut, index])),
    owners = Array(cuts.length - 1).fill(null);
  for (const span of inside) owners.fill(span, ...edgesOf(span).map((edge) => indices.get(edge)));
  return owners.map((span, index) => ({ span, start: cuts[index], text: text.slice(cuts[index], cuts[index + 1]) }));
}
