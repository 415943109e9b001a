// People, organizations and places, across all stories.
const TYPES = { person: "People", organization: "Organizations", place: "Places" };
const namedEntities = (type) => entities.filter((entity) => entity.named && entity.type === type);

function peopleView() {
  const type = here.filters.type ?? "person",
    isNamed = Object.hasOwn(TYPES, type),
    story = chosenStory();
  const ofType = isNamed ? namedEntities(type) : entities.filter((entity) => !(entity.named && entity.type in TYPES));
  const listed = story
    ? ofType.filter((entity) => entity.mentions.some(({ article }) => article.story === story))
    : ofType;
  return [
    heading(null, isNamed ? TYPES[type] : "Other entities"),
    note(`${number(listed.length)}, those in the most articles first`),
    filters(
      choice("type", "Type", [...Object.entries(TYPES), ["other", "Others, and those without a name"]]),
      storyChoice(),
    ),
    paged("entities", listed, entityRow),
  ];
}

/** An entity has a cluster in each of its stories, and a whole cluster can be marked as someone else. */
function partRow([cluster, some]) {
  return row(
    linkTo(cluster.story),
    note(
      period(cluster.story.first, cluster.story.last),
      linkTo(cluster, `${counted(cluster.size, "mention")} as “${clipped(cluster.label, 40)}”`),
    ),
    some.length < cluster.entity.mentions.length && markButtons(standIn(some, cluster.label), cluster.label, "cluster"),
  );
}

function entityView(entity) {
  const itsEvents = events.filter((event) => event.participants.includes(entity)),
    member = memberRows(entity);
  const parts = [...Map.groupBy(entity.mentions, ({ cluster }) => cluster)].sort((a, b) => b[1].length - a[1].length);
  const showsEvents = itsEvents.some((event) => !event.speech) && here.filters.show !== "mentions";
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
    cameFrom(entity, member),
    columns(
      el(
        "section",
        {},
        el(
          "h2",
          { class: "switch" },
          itsEvents.some((event) => !event.speech)
            ? [tab("Timeline", "", showsEvents), tab("Mentions", "mentions", !showsEvents)]
            : "Mentions",
        ),
        showsEvents
          ? [
              filters(
                timelineChoices(),
                el("a", { href: address("timeline", null, { who: entity.id }) }, "More filters"),
              ),
              filteredTimeline(itsEvents),
            ]
          : paged("mentions", byArticleDate(entity.mentions), member),
      ),
      section("Stories", paged("parts", parts, partRow, { first: 8 })),
    ),
    el("footer", {}, note(`id: ${entity.id}`)),
  ];
}
