// Events by date. Each date shows its weightiest sentences, and folds the rest.

const sentenceKey = ({ typical }) => `${sentenceNumber(typical)} ${typical.article.id}`;
const bySentence = (some) => [...Map.groupBy(some, sentenceKey).values()];

/** An event has the date of its first article, and its most typical sentence may be from a later one. */
const hasOwnDate = ({ date, fromText, typical }) => fromText || typical.article.date === date;

function dateSource(event) {
  const source = event.fromText
    ? "date from the text"
    : hasOwnDate(event)
      ? "the article’s date"
      : "the date of an earlier article";
  return event.date && el("span", { class: event.fromText ? "dated text" : "dated" }, source);
}

/** For the events of one date that have the same typical sentence. The weightiest stands out. */
function eventRow(together) {
  const [{ cluster, typical }] = together,
    dated = together.filter((event) => event.fromText);
  const which =
    dated.length > 0 &&
    dated.length < together.length &&
    ` for ${dated.map((event) => `“${clipped(event.typical.text, 30)}”`).join(", ")}`;
  const sentence = inSentence(
    typical,
    together.map((event) => event.typical),
    (mention, text) =>
      el("a", { class: mention === typical ? "event lead" : "event", href: addressOf(mention.cluster) }, text),
  );
  const others = cluster.documents > 1 && `and ${counted(cluster.documents - 1, "more article")}`;
  return el(
    "li",
    {},
    sentence,
    note(together[0].date && [dateSource(dated[0] ?? together[0]), which], [sourceOf(typical), others && ` ${others}`]),
  );
}

/** How many dates to fold at the start. Articles recall births and old wars, which would else come before all news. */
function background(some, days) {
  const [first] = [...new Set(some.map(({ typical }) => typical.article.date))].filter(Boolean).sort();
  const count = first ? days.findIndex(([date]) => date >= first.slice(0, 4)) : 0;
  return count > 3 ? count : 0;
}

/** `some` events, the weightiest first. */
function timeline(some, newestFirst = false) {
  const days = inOrderOfDate([...Map.groupBy(some, (event) => event.date)], ([date]) => date, newestFirst);
  const day = ([date, ofDay]) =>
    el(
      "li",
      {},
      el("h3", {}, spelt(date) ?? "No date"),
      paged(`day ${date}`, bySentence(ofDay), eventRow, {
        first: 3,
        kind: "events",
        more: (left) => `${number(left)} more`,
      }),
    );
  const listed = (name, dates, first) =>
    paged(name, dates, day, { first, kind: "timeline", more: (left) => `Show ${counted(left, `${name} date`)}` });
  const earlier = newestFirst ? 0 : background(some, days);
  return days.length
    ? [earlier > 0 && listed("earlier", days.slice(0, earlier), 0), listed("more", days.slice(earlier), 20)]
    : note("No events to show.");
}

const timelineChoices = () => [checkbox("speech", "With speech"), checkbox("dated", "Only dates from the text")];

function filteredTimeline(some) {
  const { speech, dated, order } = here.filters;
  return timeline(
    some.filter((event) => (speech || !event.speech) && (!dated || event.fromText)),
    order === "newest",
  );
}

/** A list of every name would be too long to use. Any other entity gets here from its own page. */
function participantChoice(some, chosen) {
  const taking = new Set(some.flatMap((event) => event.participants));
  const listed = entities.filter((entity) => entity.named && taking.has(entity) && entity.type in TYPES).slice(0, 300);
  const sorted = [...new Set([chosen, ...listed])].filter(Boolean).sort((a, b) => a.label.localeCompare(b.label, "en"));
  const select = choice("who", "Person, organization or place", [
    ["", "Anyone"],
    ...sorted.map((entity) => [entity.id, clipped(entity.label, 50)]),
  ]);
  select.value = chosen?.id ?? "";
  return select;
}

/** Each year, and then those of its months that have events. */
function periodChoice(some) {
  const dates = [...new Set(some.map(({ date }) => date)), here.filters.period].filter(Boolean);
  const periods = [...new Set(dates.flatMap((date) => [date.slice(0, 4), date.slice(0, 7)]))].sort();
  return choice("period", "Period", [["", "Any time"], ...periods.map((each) => [each, spelt(each)])]);
}

function timelineView() {
  const story = chosenStory(),
    who = findEntity(here.filters.who),
    within = here.filters.period;
  const inStory = story ? events.filter((event) => event.cluster.story === story) : events;
  const matching = who ? inStory.filter((event) => event.participants.includes(who)) : inStory;
  const order = choice("order", "Order", [
    ["", "Oldest first"],
    ["newest", "Newest first"],
  ]);
  return [
    heading(null, "Timeline"),
    filters(storyChoice(), participantChoice(inStory, who), periodChoice(matching), order, timelineChoices()),
    filteredTimeline(within ? matching.filter(({ date }) => date?.startsWith(within)) : matching),
  ];
}
