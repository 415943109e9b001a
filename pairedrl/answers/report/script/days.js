// The news of one day, and the ways to get to a day.
const NEARBY_DAYS = 8;

const articlesByDay = Map.groupBy(
  articles.filter(({ date }) => isDay(date)),
  ({ date }) => date,
);
const findDay = (id) =>
  isDay(id) && daysAfter(id, 0) === id
    ? { view: "day", id, label: spelt(id), articles: articlesByDay.get(id) ?? [] }
    : undefined;
/** These are the days that have articles, in order. A run without events has no pages for days. */
const days = events.length ? [...articlesByDay.keys()].sort().map(findDay) : [];

/** Links to the days around `current`, or to the latest, and has a field for any other day. */
function dayBar(current) {
  if (!days.length) return null;
  const before = current ? days.filter(({ id }) => id < current).length : days.length;
  const start = Math.max(0, Math.min(before - NEARBY_DAYS / 2, days.length - NEARBY_DAYS));
  const nearby = days.slice(start, start + NEARBY_DAYS),
    years = new Set([current, ...nearby.map(({ id }) => id)].filter(Boolean).map((id) => id.slice(0, 4)));
  const link = (day) =>
    el(
      "a",
      { href: addressOf(day), "aria-current": day.id === current && "date" },
      years.size > 1 ? day.label : day.label.replace(/ \d+$/, ""),
    );
  const field = el("input", { type: "date", required: true, "aria-label": "Day", value: current ?? days.at(-1).id });
  const submit = (event) => {
    event.preventDefault();
    location.hash = address("day", field.value);
  };
  return el(
    "div",
    { class: "days", role: "group", "aria-label": "Go to a day" },
    nearby.map(link),
    el("form", { submit }, field, el("button", {}, "Go")),
  );
}

const dayRow = (day, query = NO_QUERY) =>
  row(linkTo(day, query.highlighted(day.label)), note(counted(day.articles.length, "article")));

function daysView() {
  const draw = (day) =>
    el(
      "li",
      {},
      el("div", {}, el("h3", {}, linkTo(day)), note(counted(day.articles.length, "article"))),
      el(
        "ol",
        { class: "events" },
        newsOf(day.id)
          .slice(0, 2)
          .map((event) => el("li", {}, entry([event], { withStory: true, withDate: event.date !== day.id }))),
      ),
    );
  return [heading(null, "Days"), dayBar(), paged("days", days.toReversed(), draw, { first: 14, kind: "timeline" })];
}

function dayView(day) {
  const options = { first: 8, withStory: true, empty: "No event of this day is known." };
  return [
    heading("Day", day.label),
    dayBar(day.id),
    columns(
      [
        mainSection("What happened or was first reported", newsOf(day.id), options),
        onward(address("timeline", null, { period: day.id }), "All events of this day"),
      ],
      day.articles.length > 0 && section("Articles", paged("articles", day.articles, articleRow, { first: 8 })),
    ),
  ];
}
