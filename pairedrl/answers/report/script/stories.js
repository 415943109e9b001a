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

/** Maps each entity of a story to its numbers of mentions and articles there. Those in the most articles come first. */
function entitiesIn(story) {
  const own = clusters.filter((cluster) => cluster.story === story && cluster.entity);
  const shares = [...Map.groupBy(own, ({ entity }) => entity)].map(([entity, some]) => {
    const held = new Set(some.flatMap((cluster) => cluster.mentions.map(({ article }) => article)));
    const size = some.reduce((sum, cluster) => sum + cluster.size, 0);
    return [entity, { size, documents: Math.max(held.size, ...some.map(({ documents }) => documents)) }];
  });
  return new Map(shares.sort(([, a], [, b]) => b.documents - a.documents || b.size - a.size));
}
const castOf = (story) => (story.cast ??= entitiesIn(story));

function namesIn(story) {
  return Object.entries(TYPES).map(([type, title]) => {
    const listed = [...castOf(story)].filter(([entity]) => entity.named && entity.type === type);
    return (
      listed.length > 0 &&
      section(
        title,
        paged(type, listed, ([entity, { documents }]) => tallyRow(entity, counted(documents, "article")), {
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
        ? [
            mainSection("Main events", story.main, { first: 5 }),
            section("Timeline", timelineFilters({ story: story.id }), filteredTimeline(itsEvents)),
          ]
        : section(
            "Clusters",
            paged(
              "clusters",
              clusters.filter((cluster) => cluster.story === story),
              clusterRow,
            ),
          ),
      [namesIn(story), section("Articles", paged("articles", inOrderOfDate(story.articles), articleRow, { first: 8 }))],
    ),
  ];
}
