// The front page.

function overviewView() {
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
            .slice(0, type === "person" ? 8 : 5)
            .map((entity) => tallyRow(entity, counted(entity.documents, "article"))),
        ),
        onward(address("people", null, { type }), `All ${title.toLowerCase()}`),
      )
    );
  });
  const top = events.length
    ? [
        mainSection("What mattered", mainEvents, { first: 8, withStory: true }),
        onward("#timeline", "The whole timeline"),
      ]
    : section(
        "Clusters",
        el(
          "ol",
          { class: "rows" },
          clusters.slice(0, 8).map((cluster) => clusterRow(cluster)),
        ),
        onward("#clusters", "All clusters"),
      );
  const largest = section(
    "Stories",
    el(
      "ol",
      { class: "rows" },
      stories.slice(0, 5).map((story) => storyRow(story)),
    ),
    onward("#stories", "All stories"),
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
    dayBar(),
    events.length ? columns(top, [largest, names]) : columns([largest, top], names),
    el("footer", {}, note(...counts, `model: ${facts.model}${facts.reader ? ` with ${facts.reader}` : ""}`)),
  ];
}
