// The front page.

/** The most reported events whose sentence fits their date, at most two of a story where there are enough stories. */
function mainEvents(count) {
  const perStory = Math.max(2, Math.ceil(count / stories.length)),
    taken = new Map(),
    sentences = new Set(),
    chosen = [];
  for (const event of events) {
    if (chosen.length === count || event.speech) break;
    const { story } = event.cluster,
      sentence = sentenceKey(event);
    if (!hasOwnDate(event) || sentences.has(sentence) || taken.get(story) === perStory) continue;
    taken.set(story, (taken.get(story) ?? 0) + 1);
    sentences.add(sentence);
    chosen.push(event);
  }
  return chosen;
}

function overviewView() {
  const all = (href, label) => el("p", { class: "all" }, el("a", { href }, `${label} →`));
  const dates = stories
    .flatMap(({ first, last }) => [first, last])
    .filter(Boolean)
    .sort();
  const names = Object.entries(TYPES).map(([type, title]) => {
    const ofType = namedEntities(type);
    return (
      ofType.length > 0 &&
      section(
        title,
        el(
          "ol",
          { class: "tally" },
          ofType
            .slice(0, type === "person" ? 10 : 5)
            .map((entity) => tallyRow(entity, counted(entity.documents, "article"))),
        ),
        all(address("people", null, { type }), `All ${title.toLowerCase()}`),
      )
    );
  });
  const top = events.length
    ? section(
        "Timeline",
        note("The most reported events."),
        timeline(mainEvents(8)),
        all("#timeline", "The whole timeline"),
      )
    : section(
        "Clusters",
        el(
          "ol",
          { class: "rows" },
          clusters.slice(0, 8).map((cluster) => clusterRow(cluster)),
        ),
        all("#clusters", "All clusters"),
      );
  const counts = Object.entries(facts.counts).map(
    ([kind, count]) => `${counted(count.mentions, `${kind} mention`)} in ${counted(count.clusters, "cluster")}`,
  );
  return [
    heading(null, `${counted(facts.documents, "article")} in ${counted(facts.topics, "story", "stories")}`),
    !data.left_out && note(period(dates[0], dates.at(-1))),
    data.warnings.map((warning) => notice(warning)),
    !facts.has_answers &&
      notice(
        "This run is of an older format, without titles and a timeline. ",
        el("code", {}, "pairedrl compact"),
        " upgrades it.",
      ),
    el(
      "div",
      { class: "front" },
      section(
        "Stories",
        el(
          "ol",
          { class: "rows" },
          stories.slice(0, 8).map((story) => storyRow(story)),
        ),
        all("#stories", "All stories"),
      ),
      names.some(Boolean) && el("div", { class: "names" }, names),
      top,
    ),
    el("footer", {}, note(...counts, `model: ${facts.model}${facts.reader ? ` with ${facts.reader}` : ""}`)),
  ];
}
