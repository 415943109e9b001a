// Articles in full, with each mention as a link to what it refers to.

function articlesView() {
  const listed = inOrderOfDate(chosenStory()?.articles ?? articles, undefined, true);
  return [
    heading(null, "Articles"),
    note(counted(listed.length, "article")),
    filters(storyChoice()),
    paged("articles", listed, articleRow),
  ];
}

/** From elements and strings. Each paragraph keeps the line breaks that end it. */
function paragraphs(drawn) {
  const all = [[]];
  for (const part of drawn.flatMap((each) => (typeof each === "string" ? each.split(/(?<=\n)(?!\n)/) : each))) {
    all.at(-1).push(part);
    if (part.endsWith?.("\n")) all.push([]);
  }
  return all.map((parts) => el("p", { dir: "auto" }, parts));
}

/** `chosen` is a mention or any other span to bring into view. Where mentions overlap, the shorter lies on top. */
function articleView(article, chosen) {
  const spans = [...article.mentions].sort((a, b) => b.end - b.start - (a.end - a.start));
  const drawn = (low, high) =>
    pieces(article.text, low, high, chosen ? [chosen, ...spans] : spans).map(({ span, start, text }) => {
      const isChosen = chosen && start >= chosen.start && start < chosen.end && "chosen";
      if (!span?.cluster) return isChosen ? el("span", { class: "chosen", tabindex: "-1" }, text) : text;
      const { referent } = span,
        classes = [span.kind, referent.size > 1 && "shared", referent === chosen?.referent && "alike", isChosen];
      const title = `${referent.label}: ${spread(referent)}`;
      return el(
        "a",
        { href: addressOf(referent, { from: span.id }), title, class: classes.filter(Boolean).join(" ") },
        text,
      );
    });
  const split = article.text.startsWith(`${article.label}\n`) ? article.label.length : 0;
  const body = split && split + article.text.slice(split).match(/^\s*/)[0].length;
  const meta = [
    ["id", article.id],
    ...article.meta.filter(([, value]) => value !== article.label && value !== article.date),
  ];
  return el(
    "article",
    {},
    heading("Article", split ? drawn(0, split) : article.label),
    note(
      days.length ? dateLink(article.date) : spelt(article.date),
      article.publisher,
      article.story && ["in the story ", linkTo(article.story)],
    ),
    el("div", { class: "text" }, paragraphs(drawn(body, article.text.length))),
    el(
      "footer",
      {},
      note([
        "Each mention leads to its ",
        el("mark", { class: "event" }, "event"),
        " or ",
        el("mark", { class: "entity" }, "entity"),
        ". The underlined ones are mentioned more than once.",
      ]),
      note(...meta.map(([key, value]) => `${key}: ${value}`)),
    ),
  );
}

/** The sentence that a search result names by its number. */
function chosenSentence({ bounds }) {
  const edge = 2 * (Number(here.filters.sentence) - 1);
  return edge in bounds ? { start: bounds[edge], end: bounds[edge + 1] } : undefined;
}
