// The search over all that the page holds. Whole words come first, and among them names before sentences.
/** So far apart that no phrase runs from one into the next. */
const lines = (texts) => texts.join("\n\n\n\n");
const allWordings = (group) => (group.mentions.length === 1 ? group.mentions[0].text : lines(wordings(group)));

function sentenceRow({ article, sentence }, query) {
  const first = article.bounds[2 * sentence],
    text = article.text.slice(first, article.bounds[2 * sentence + 1]),
    spans = query.spansIn(text);
  return el(
    "li",
    {},
    passage(text, 0, text.length, spans[0] ?? { start: 0, end: 0 }, spans, (_, found) =>
      el("mark", { class: "found" }, found),
    ),
    note(linkTo(article, clipped(article.label, 90), { sentence: sentence + 1 }), spelt(article.date)),
  );
}

/** `fields` give an item's texts, the weightier first. They are folded once. */
function searchable(title, draw, isIn, items, ...fields) {
  return {
    title,
    draw,
    isIn,
    index: once(() => {
      const all = items();
      return [all, fields.map((field) => all.map((item) => folded(field(item))))];
    }),
  };
}

const STANDING = { wording: 0, description: 1, otherName: 2, name: 3 };

/** An entity's standing and the weight of each of its articles, as `answers/standing.py` gives them to `find`. */
function rated(entity, query, terms) {
  const [label, ...others] = [entity.label, ...entity.others].map(folded),
    own = [label, ...others.slice(0, entity.forms)];
  const isQuery = (text) => query.line.test(text),
    hasWords = (text) => terms.every((term) => term.test(text));
  if (!entity.named)
    return [isQuery(label) ? STANDING.name : hasWords(label) ? STANDING.description : STANDING.wording, 1];
  if (own.some(hasWords)) return [STANDING.name, own.some(isQuery) ? data.whole_weight : 1];
  return [others.some(isQuery) ? STANDING.otherName : STANDING.wording, 1];
}

function byStanding(found, query, terms) {
  const rows = found.map((entity) => {
    const [standing, weight] = rated(entity, query, terms);
    return { entity, standing, score: weight * entity.documents };
  });
  rows.sort((a, b) => b.standing - a.standing || b.score - a.score || b.entity.size - a.entity.size);
  return rows.map(({ entity }) => entity);
}

const groupIsIn = (group, story) =>
  group.mentions.some(({ article, cluster }) => article.story === story || cluster.story === story);
const SEARCHED = [
  {
    ...searchable(
      "People, places and things",
      entityRow,
      groupIsIn,
      () => entities,
      ({ label }) => label,
      ({ others }) => lines(others),
      allWordings,
    ),
    ranked: byStanding,
  },
  searchable(
    "Entities",
    clusterRow,
    groupIsIn,
    () => clusters.filter(({ kind, entity }) => kind === "entity" && !entity),
    ({ label }) => label,
    allWordings,
  ),
  searchable(
    "Stories",
    storyRow,
    (each, story) => each === story,
    () => stories,
    ({ label }) => label,
  ),
  searchable(
    "Days",
    dayRow,
    (day, story) => day.articles.some((article) => article.story === story),
    () => days,
    ({ label }) => label,
    ({ id }) => id,
  ),
  searchable(
    "Events",
    clusterRow,
    groupIsIn,
    () => (events.length ? events.map(({ cluster }) => cluster) : clusters.filter(({ kind }) => kind === "event")),
    ({ label }) => label,
    allWordings,
  ),
  searchable(
    "Articles",
    articleRow,
    (article, story) => article.story === story,
    () => articles,
    ({ label }) => label,
    ({ id, meta }) => lines([id, ...meta.map(([, value]) => value)]),
  ),
  searchable(
    "Sentences",
    sentenceRow,
    ({ article }, story) => article.story === story,
    () =>
      articles.flatMap((article) =>
        Array.from({ length: article.bounds.length / 2 }, (_, sentence) => ({ article, sentence })),
      ),
    ({ article: { text, bounds }, sentence }) => text.slice(bounds[2 * sentence], bounds[2 * sentence + 1]),
  ),
];

/** Folds the texts while the reader has not yet typed, one list at a time so that the page stays responsive. */
function prepareSearch(next = 0) {
  SEARCHED[next].index();
  if (next + 1 < SEARCHED.length) setTimeout(prepareSearch, 0, next + 1);
}

function withThatId(id) {
  const rows = entities.filter(({ knownId }) => knownId === id).map((entity) => entityRow(entity));
  if (id.includes(":")) {
    const entity = findEntity(id),
      cluster = findCluster(id),
      mention = findMention(id);
    rows.push(entity && entityRow(entity), cluster && clusterRow(cluster), mention && mentionRow(mention));
  }
  return rows.some(Boolean) && section("With this id", el("ol", { class: "rows" }, rows));
}

function searchView() {
  const typed = (here.filters.q ?? "").trim(),
    query = new Query(typed),
    story = chosenStory();
  if (query.isEmpty)
    return [
      heading(null, "Search"),
      note("Type a name, some words or an id. Put words in quotes to find them together."),
    ];
  const found = SEARCHED.map(({ title, draw, isIn, index, ranked = (items) => items }) => {
    const { whole, partly } = query.among(...index()),
      kept = (items) => (story ? items.filter((item) => isIn(item, story)) : items);
    return {
      title,
      draw,
      whole: ranked(kept(whole), query, query.whole),
      partly: ranked(kept(partly), query, query.anywhere),
    };
  });
  const sections = (tier, suffix) =>
    found
      .filter((each) => each[tier].length)
      .map(({ title, draw, [tier]: items }) =>
        section(
          [title + suffix, " ", el("span", { class: "note" }, number(items.length))],
          paged(title + suffix, items, (item) => draw(item, query), { first: 5 }),
        ),
      );
  const results = [withThatId(typed), ...sections("whole", ""), ...sections("partly", ", inside a word")].filter(
    Boolean,
  );
  return [
    heading("Search", typed),
    filters(storyChoice()),
    el("div", { id: "results" }, results.length ? results : note("Nothing was found.")),
  ];
}
