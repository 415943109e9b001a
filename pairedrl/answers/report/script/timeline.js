// Events by date. Each date shows its most important sentences, and folds the rest. Undated events stand apart.
/** A date more than so many days before the first report is background. */
const FRESH_DAYS = 3;
const TICKS = {
  speech: "With speech",
  possible: "With what is only possible",
  not_happened: "With what did not happen",
  dated: "Only dates from the text",
};

/** Counts the dates to fold at the start. Articles recall births and old wars, which would come before all news. */
function background(some, dates) {
  const [first] = [...new Set(some.map((event) => event.firstReported ?? event.typical.article.date))]
    .filter(isDay)
    .sort();
  const start = first && daysAfter(first, -FRESH_DAYS);
  const count = start ? dates.findIndex(([date]) => date >= start) : 0;
  return count > 3 ? count : 0;
}

function sentenceList(name, some, first, options) {
  const together = [...Map.groupBy(some, sentenceKey).values()];
  const draw = (each) => el("li", {}, entry(each, { ...options, withDateSentence: true }));
  return paged(name, together, draw, { first, kind: "events", more: (left) => `${number(left)} more` });
}

/** Draws `some` events, which come the most important first. The `options` are those of an entry. */
function timeline(some, options) {
  const byDate = Map.groupBy(some, (event) => event.date),
    undated = byDate.get(null),
    newestFirst = here.filters.order === "newest";
  byDate.delete(null);
  const dates = inOrderOfDate([...byDate], ([date]) => date, newestFirst);
  const draw = ([date, ofDate]) =>
    el("li", {}, el("h3", {}, dateLink(date)), sentenceList(`day ${date}`, ofDate, 3, options));
  const listed = (name, dates, first) =>
    paged(name, dates, draw, { first, kind: "timeline", more: (left) => `Show ${counted(left, `${name} date`)}` });
  const earlier = newestFirst ? 0 : background(some, dates);
  return [
    earlier > 0 && listed("earlier", dates.slice(0, earlier), 0),
    dates.length ? listed("more", dates.slice(earlier), 20) : note(`No ${undated ? "dated " : ""}events to show.`),
    undated &&
      el(
        "section",
        { id: "undated" },
        el("h2", {}, "Without a date"),
        note("No date is known for these events. The most important come first."),
        sentenceList("undated", undated, 8, options),
      ),
  ];
}

const timelineChoices = () => Object.entries(TICKS).map(([name, label]) => checkbox(name, label));

/** Offers the ticks, and a link that takes them along to the whole timeline with this `filter` set. */
function timelineFilters(filter) {
  const ticked = Object.fromEntries(Object.keys(TICKS).map((name) => [name, here.filters[name]]));
  return filters(
    timelineChoices(),
    el("a", { href: address("timeline", null, { ...filter, ...ticked }) }, "More filters"),
  );
}

const isReal = ({ status }) => status !== "possible" && status !== "not_happened";

function filteredTimeline(some, options) {
  const { speech, dated } = here.filters;
  const isShown = (event) =>
    (isReal(event) || here.filters[event.status]) && (speech || !event.speech) && (!dated || event.fromText);
  return timeline(some.filter(isShown), options);
}

/** A list of every name would be too long to use. Any other entity gets here from its own page. */
function participantChoice(some, chosen) {
  const taking = new Set(some.flatMap((event) => event.participants.map(({ entity }) => entity)));
  const listed = entities.filter((entity) => entity.named && taking.has(entity) && entity.type in TYPES).slice(0, 300);
  const sorted = [...new Set([chosen, ...listed])].filter(Boolean).sort((a, b) => a.label.localeCompare(b.label, "en"));
  const select = choice("who", "Person, organization or place", [
    ["", "Anyone"],
    ...sorted.map((entity) => [entity.id, clipped(entity.label, 50)]),
  ]);
  select.value = chosen?.id ?? "";
  return select;
}

/** An undated event counts in the period of its first report. */
const periodOf = (event) => event.date ?? event.firstReported;

/** Each year, and then those of its months that have events. A link may also have chosen a day. */
function periodChoice(some) {
  const dates = [...new Set(some.map(periodOf))].filter(Boolean);
  const periods = new Set([...dates.flatMap((date) => [date.slice(0, 4), date.slice(0, 7)]), here.filters.period]);
  return choice("period", "Period", [
    ["", "Any time"],
    ...[...periods]
      .filter(Boolean)
      .sort()
      .map((each) => [each, spelt(each)]),
  ]);
}

function timelineView() {
  const story = chosenStory(),
    who = findEntity(here.filters.who),
    within = here.filters.period;
  const inStory = story ? events.filter((event) => event.cluster.story === story) : events;
  const matching = who ? eventsWith(who, inStory) : inStory;
  const order = choice("order", "Order", [
    ["", "Oldest first"],
    ["newest", "Newest first"],
  ]);
  return [
    heading(null, "Timeline"),
    dayBar(),
    filters(storyChoice(), participantChoice(inStory, who), periodChoice(matching), order),
    filters(timelineChoices()),
    filteredTimeline(within ? matching.filter((event) => periodOf(event)?.startsWith(within)) : matching, {
      withStory: !story,
    }),
  ];
}
