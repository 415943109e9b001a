// People, organizations and places, across all stories.
const TYPES = { person: "People", organization: "Organizations", place: "Places" };
const namedEntities = (type) => entities.filter((entity) => entity.named && entity.type === type);

function peopleView() {
  const type = here.filters.type ?? "person",
    isNamed = Object.hasOwn(TYPES, type),
    story = chosenStory();
  const isListed = (entity) =>
    isNamed ? entity.named && entity.type === type : !(entity.named && entity.type in TYPES);
  const listed = (story ? [...castOf(story).keys()] : entities).filter(isListed);
  return [
    heading(null, isNamed ? TYPES[type] : "Other entities"),
    note(`${number(listed.length)}, those in the most articles${story ? " of this story" : ""} first`),
    filters(
      choice("type", "Type", [...Object.entries(TYPES), ["other", "Others, and those without a name"]]),
      storyChoice(),
    ),
    paged("entities", listed, entityRow),
  ];
}

/** An entity has a cluster in each of its stories, and a whole cluster can be marked as someone else. */
function partRow([cluster]) {
  return row(
    linkTo(cluster.story),
    note(
      period(cluster.story.first, cluster.story.last),
      linkTo(cluster, `${counted(cluster.size, "mention")} as “${clipped(cluster.label, 40)}”`),
    ),
    cluster.size < cluster.entity.size && groupButtons(cluster),
  );
}

function entityView(entity) {
  const itsEvents = eventsWith(entity),
    hasDeeds = itsEvents.some((event) => !event.speech);
  const parts = [...Map.groupBy(entity.mentions, ({ cluster }) => cluster)].sort((a, b) => b[1].length - a[1].length);
  const showsEvents = hasDeeds && here.filters.show !== "mentions";
  const tab = (label, show, isCurrent) =>
    button(label, () => setFilters({ show }), { "aria-pressed": String(isCurrent) });
  return [
    heading(entity.type === "other" ? "Entity" : entity.type, entity.label),
    el(
      "div",
      { class: "foot" },
      note(
        spread(entity),
        knownIdNote(entity),
        entity.others.length > 0 && `also ${entity.others.slice(0, 8).join(", ")}`,
      ),
      groupButtons(entity),
    ),
    heldNote(entity.mentions.length, entity.size, "mention"),
    cameFrom(entity),
    columns(
      el(
        "section",
        {},
        el(
          "h2",
          { class: "switch" },
          hasDeeds ? [tab("Events", "", showsEvents), tab("Mentions", "mentions", !showsEvents)] : "Mentions",
        ),
        showsEvents
          ? [
              entity.main && mainSection("Main events", eventsWith(entity, entity.main), { first: 5, withStory: true }),
              section(
                "Timeline",
                timelineFilters({ who: entity.id }),
                filteredTimeline(itsEvents, { withStory: true }),
              ),
            ]
          : membersList(entity),
      ),
      section("Stories", paged("parts", parts, partRow, { first: 8 })),
    ),
    el("footer", {}, note(`id: ${entity.id}`)),
  ];
}
