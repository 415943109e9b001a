// Lists that draw a few rows at a time, their filters, and the rows that several views share.
const MORE = 50;

/** `name` tells it from the view's other lists, so that the visit can remember how far it was unfolded. */
function paged(name, items, draw, { first = 30, kind = "rows", more = (left) => `Show more (${number(left)})` } = {}) {
  const list = el("ol", { class: kind });
  const extend = (count) => {
    list.append(...items.slice(list.children.length, count).map((item) => draw(item)));
    if (count >= items.length) unfold.remove();
    else unfold.textContent = more(items.length - count);
  };
  const unfold = button(
    "",
    () => {
      const before = list.children.length;
      extend((visit.shown[name] = before + MORE));
      list.children[before].querySelector(FOCUSABLE)?.focus({ preventScroll: true });
    },
    { class: "more" },
  );
  const whole = el("div", {}, list, unfold);
  extend(visit.shown[name] ?? first);
  return whole;
}

const filters = (...controls) => el("div", { class: "filters" }, controls);

/** `options` are pairs of a value and its label. The first is the default. */
function choice(name, label, options) {
  const select = el(
    "select",
    { name, "aria-label": label, change: () => setFilters({ [name]: select.value }, select) },
    options.map(([value, text]) => el("option", { value, selected: value === here.filters[name] }, text)),
  );
  return select;
}

function checkbox(name, label) {
  const change = (event) => setFilters({ [name]: event.target.checked ? "yes" : "" });
  return el("label", {}, el("input", { type: "checkbox", name, checked: Boolean(here.filters[name]), change }), label);
}

function storyChoice() {
  const label = (story) =>
    between([isolated(clipped(story.label, 70)), period(story.first, story.last)], " · ").join("");
  const chosen = chosenStory(),
    select = choice("story", "Story", [["", "All stories"], ...stories.map((story) => [story.id, label(story)])]);
  select.value = chosen?.id ?? "";
  return stories.length > 1 && select;
}
const chosenStory = () => findStory(here.filters.story);
const kindChoice = () =>
  Object.keys(facts.thresholds).length > 1 &&
  choice("kind", "Kind", [
    ["", "Events and entities"],
    ["event", "Events"],
    ["entity", "Entities"],
  ]);

/** Whether a cluster passes the filters of story and kind. */
function clusterFilter() {
  const story = chosenStory(),
    { kind } = here.filters;
  return (cluster) => (!story || cluster.story === story) && (!kind || cluster.kind === kind);
}

const row = (link, ...below) => el("li", {}, el("p", { class: "title", dir: "auto" }, link), below);
const spread = (group) => `${counted(group.size, "mention")} in ${counted(group.documents, "article")}`;
const wordings = (group) => [...new Set(group.mentions.map(({ text }) => text))];

function storyRow(story, query = NO_QUERY) {
  return row(
    linkTo(story, query.highlighted(story.label)),
    note(period(story.first, story.last), counted(story.documents, "article")),
  );
}

function articleRow(article, query = NO_QUERY) {
  return row(linkTo(article, query.highlighted(article.label)), note(spelt(article.date), article.publisher));
}

/** A few of a group's other wordings, with those that match first. */
function otherWordings(label, texts, query) {
  const others = [...new Set(texts)].filter((text) => text !== label);
  const matching = query.isEmpty ? [] : others.filter((text) => query.spansIn(text).length);
  const shown = [...new Set([...matching, ...others])].slice(0, 3);
  return (
    shown.length > 0 && [
      "also ",
      between(
        shown.map((text) => query.highlighted(clipped(text, 80))),
        ", ",
      ),
    ]
  );
}

const knownIdNote = ({ knownId }) => knownId !== null && `known id ${knownId}`;

/** With a filter of story, it counts the entity in that story alone. */
function entityRow(entity, query = NO_QUERY) {
  const share = chosenStory() && castOf(chosenStory()).get(entity);
  const texts = query.isEmpty
    ? entity.others
    : [...entity.others, ...wordings(entity).filter((text) => query.spansIn(text).length)];
  return row(
    linkTo(entity, query.highlighted(entity.label)),
    note(
      !query.isEmpty && entity.type !== "other" && entity.type,
      share ? `${spread(share)} of this story` : spread(entity),
      knownIdNote(entity),
      otherWordings(entity.label, texts, query),
    ),
  );
}

/** Chooses the mention that best stands for these: one worded as their label, else a longer one than a pronoun. */
function standIn(some, label) {
  return some.find(({ text }) => text === label) ?? some.find(({ text }) => text.length > 5) ?? some[0];
}

function clusterRow(cluster, query = NO_QUERY) {
  const mention = cluster.event?.typical ?? standIn(cluster.mentions, cluster.label);
  return row(
    linkTo(cluster, query.highlighted(cluster.label)),
    markedSentence(mention),
    note(
      statusMark(STATUSES[cluster.event?.status]),
      cluster.kind,
      spread(cluster),
      clipped(cluster.story.label, 60),
      otherWordings(cluster.label, wordings(cluster), query),
    ),
  );
}

/** A name and a count on one line. */
const tallyRow = (item, count) => el("li", {}, linkTo(item), el("span", { class: "note" }, count));

/** Says so where the page has only some of a group's mentions. */
const heldNote = (held, size, noun) =>
  held < size && note(`This page holds ${number(held)} of the ${counted(size, noun)}.`);
