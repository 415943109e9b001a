// Chooses what mattered in a run, a story or a day: the most important events, each thing once.
const MOST_NEWS = 30;
/** Each entry of a story lowers the next one's importance by this factor, which makes room for other stories. */
const SPREAD = 0.8;
/** Two sentences tell the same if this share of the shorter one's long words is in the other. */
const SAME_WORDS = 0.6;
/** What is first reported more than this many days after it happened is background. */
const FRESH_DAYS = 2;

const isReal = ({ status }) => status !== "possible" && status !== "not_happened";
const wordsOf = ({ typical }) => new Set(folded(sentenceText(typical)).match(/[\p{L}\p{N}]{4,}/gu));

/** Tells whether an event adds nothing to an entry that has been chosen. */
function repeats(event, words, chosen) {
  const other = chosen.event,
    shared = [...words].filter((word) => chosen.words.has(word)).length;
  if (sentenceText(event.typical) === sentenceText(other.typical)) return true;
  if (event.cluster.story !== other.cluster.story) return false;
  if (event.date && other.date && !event.date.startsWith(other.date) && !other.date.startsWith(event.date))
    return false;
  return (
    (shared > 2 && shared >= SAME_WORDS * Math.min(words.size, chosen.words.size)) ||
    folded(event.cluster.label) === folded(other.cluster.label) ||
    event.cluster.mentions.some((mention) => inOneSentence(mention, other.typical))
  );
}

/** Chooses among `some` events, which come the most important first, those that happened or are planned. */
function mainEvents(some, count = MOST_NEWS) {
  let chosen = [];
  for (const event of some) {
    const least = chosen[count - 1]?.score ?? -1;
    if (event.importance <= least) break;
    const told = chosen.filter((each) => each.event.cluster.story === event.cluster.story).length;
    const score = event.importance * SPREAD ** told;
    if (score <= least || !isReal(event)) continue;
    const words = wordsOf(event);
    if (chosen.some((each) => repeats(event, words, each))) continue;
    chosen = [...chosen, { event, words, score }].sort((a, b) => b.score - a.score).slice(0, count);
  }
  return chosen.map(({ event }) => event);
}

/** Tells whether an event was news on the day of its first report. What happened after that day was not. */
function wasFresh({ date, status, firstReported }) {
  if (!date) return true;
  if (date > firstReported) return status === "planned";
  if (isDay(date)) return date >= daysAfter(firstReported, -FRESH_DAYS);
  return status === "planned" && firstReported.startsWith(date);
}

/** Maps each day to the events that are dated on it or were news on it, the most important first. */
const eventsByDay = once(() => {
  const byDay = new Map();
  for (const event of events) {
    const days = new Set([event.date, isDay(event.firstReported) && wasFresh(event) && event.firstReported]);
    for (const day of [...days].filter(isDay)) (byDay.get(day) ?? byDay.set(day, []).get(day)).push(event);
  }
  return byDay;
});
