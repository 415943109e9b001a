// Stories, which the run's tables call topics.

function storiesView() {
  const { order } = here.filters;
  const sorted = order
    ? inOrderOfDate(stories, (story) => (order === "newest" ? story.last : story.first), order === "newest")
    : stories;
  return [
    heading(null, "Stories"),
    note(counted(stories.length, "story", "stories")),
    stories.some((story) => story.first) &&
      filters(
        choice("order", "Order", [
          ["", "Largest first"],
          ["newest", "Newest first"],
          ["oldest", "Oldest first"],
        ]),
      ),
    paged("stories", sorted, storyRow),
  ];
}

function namesIn(story) {
  const named = story.articles.flatMap((article) => article.mentions).filter(({ referent }) => referent.named);
  const counts = [...Map.groupBy(named, ({ referent }) => referent)].sort((a, b) => b[1].length - a[1].length);
  return Object.entries(TYPES).map(([type, title]) => {
    const listed = counts.filter(([entity]) => entity.type === type);
    return (
      listed.length > 0 &&
      section(
        title,
        paged(type, listed, ([entity, some]) => tallyRow(entity, counted(some.length, "mention")), {
          first: 6,
          kind: "tally",
        }),
      )
    );
  });
}

function storyView(story) {
  const itsEvents = events.filter((event) => event.cluster.story === story);
  const listed = (view, label) => el("a", { href: address(view, null, { story: story.id }) }, label);
  return [
    heading("Story", story.label),
    note(
      period(story.first, story.last),
      listed("articles", counted(story.documents, "article")),
      entities.length > 0 && listed("people", "people"),
      listed("clusters", "clusters"),
    ),
    heldNote(story.articles.length, story.documents, "article"),
    columns(
      itsEvents.length
        ? section("Timeline", filters(timelineChoices()), filteredTimeline(itsEvents))
        : section(
            "Clusters",
            paged(
              "clusters",
              clusters.filter((cluster) => cluster.story === story),
              clusterRow,
            ),
          ),
      [section("Articles", paged("articles", inOrderOfDate(story.articles), articleRow, { first: 8 })), namesIn(story)],
    ),
  ];
}
