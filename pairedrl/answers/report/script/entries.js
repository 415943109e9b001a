// Draws an event as an entry: its sentence, its status, the source of its date, and the article that tells of it.
const STATUSES = { planned: "planned", possible: "only possible", not_happened: "did not happen" };
const PARTS = { agent: "acts", patient: "is affected", other: "is involved" };

const sentenceKey = ({ typical }) => `${sentenceNumber(typical)} ${typical.article.id}`;
const inOneSentence = (one, other) => one.article === other.article && sentenceNumber(one) === sentenceNumber(other);

/** Finds a mention of the event and one of the entity in one sentence, for a page that lacks the run's own pair. */
function sharedSentence(event, entity) {
  for (const mention of [event.typical, ...event.cluster.mentions]) {
    const own = mention.article.mentions.find((each) => each.referent === entity && inOneSentence(each, mention));
    if (own) return [mention, own];
  }
  return null;
}

/** Returns those of `some` events that an entity takes part in, each told by a sentence that shows it doing so. Those
 * that have it among their first two participants come first. */
function eventsWith(entity, some = events) {
  const own = some.flatMap((event) => {
    const place = event.participants.findIndex((each) => each.entity === entity),
      part = event.participants[place];
    const [typical, actor] = (part && (part.evidence ?? sharedSentence(event, entity))) ?? [];
    return typical ? [{ ...event, typical, actor, role: part.role, isMinor: place > 1 }] : [];
  });
  return own.sort((a, b) => a.isMinor - b.isMinor);
}

/** Draws each label that events of one sentence have. One that they do not all share names its events. */
function labelled(together, labelOf, draw) {
  const groups = [...Map.groupBy(together, labelOf)];
  const named = (some) => some.map(({ typical }) => `“${clipped(typical.text, 30)}”`).join(", ");
  return groups.map(([label, some]) => label && draw(groups.length > 1 ? `${label}: ${named(some)}` : label));
}

const statusMark = (label) => label && el("strong", { class: "status" }, label);
const dateMark = (text) => el("mark", { class: "date" }, text);

/** Shows the sentence that gave an event its date, with the words marked. */
function dateSentence({ dateMention, dateWords }) {
  const { article } = dateWords;
  return el(
    "blockquote",
    {},
    inSentence(dateWords, [dateMention, dateWords], (span, text) =>
      span === dateWords ? dateMark(text) : el("span", { class: "event told" }, text),
    ),
    note(article.publisher, sourceOf(dateMention), spelt(article.date)),
  );
}

/** Says where an event's date came from, or that it has none. */
function dateSource({ date, fromText, dateMention, firstReported, typical }) {
  if (!date) return firstReported ? `first reported ${spelt(firstReported)}` : "no date";
  if (fromText) return "date from the text";
  return (dateMention ?? typical).article === typical.article ? "the article’s date" : "the date of another article";
}

/** Draws events that share a sentence and a date. The first stands out. */
function entry(together, { withStory = false, withDate = false, withDateSentence = false } = {}) {
  const [lead] = together,
    { cluster, typical, actor } = lead;
  const isBeside = ({ dateWords }) => dateWords && inOneSentence(dateWords, typical);
  const dating = together.find(isBeside) ?? together.find(({ dateWords }) => dateWords) ?? lead;
  const words = isBeside(dating) && dating.dateWords;
  const spans = [words, ...together.map((event) => event.actor), ...together.map((event) => event.typical)];
  const needed = [typical, actor, words].filter(Boolean);
  const around = {
    start: Math.min(...needed.map(({ start }) => start)),
    end: Math.max(...needed.map(({ end }) => end)),
  };
  const draw = (span, text) => {
    if (span === words) return dateMark(text);
    if (span.kind === "entity") return el("mark", { class: "entity" }, text);
    return el("a", { class: span === typical ? "event lead" : "event", href: addressOf(span.cluster) }, text);
  };
  const source = el("span", { class: dating.fromText ? "dated text" : "dated" }, dateSource(dating));
  const isElsewhere = dating.dateWords && !words;
  const name = actor && isolated(clipped(actor.referent.label, 40));
  const others = cluster.documents > 1 && ` and ${counted(cluster.documents - 1, "more article")}`;
  return [
    withStory && el("p", { class: "story", dir: "auto" }, linkTo(cluster.story)),
    inSentence(typical, spans.filter(Boolean), draw, around),
    note(
      ...labelled(together, ({ status }) => STATUSES[status], statusMark),
      ...labelled(
        together,
        ({ role }) => role && `${name} ${PARTS[role]}`,
        (label) => el("span", { class: "part" }, label),
      ),
      withDate && spelt(lead.date),
      !isElsewhere && source,
      typical.article.publisher && el("span", { class: "publisher" }, typical.article.publisher),
      [sourceOf(typical), others],
    ),
    isElsewhere &&
      el(
        "details",
        { open: withDateSentence },
        el("summary", { class: "note" }, source, `: “${clipped(textOf(dating.dateWords), 40)}”`),
        dateSentence(dating),
      ),
  ];
}

/** Spells a date. One that is a whole day leads to that day's news. */
const dateLink = (date) => (isDay(date) ? el("a", { href: address("day", date) }, spelt(date)) : spelt(date));

/** Lists `main` events, each beside its date. It shows the `first` few, and folds the rest. */
function mainSection(
  title,
  main,
  { first, empty = "Nothing is known to have happened or to be planned.", ...options },
) {
  // A page that lacks the chosen sentence shows another, which may be that of an earlier entry.
  const distinct = [...Map.groupBy(main, ({ typical }) => sentenceText(typical)).values()].map(([event]) => event);
  const draw = (event) =>
    el(
      "li",
      {},
      event.date ? el("h3", {}, dateLink(event.date)) : el("h3", { class: "undated" }, "No date"),
      el("div", {}, entry([event], options)),
    );
  return el(
    "section",
    { id: "main" },
    el("h2", {}, title),
    main.length
      ? paged("main", distinct, draw, { first, kind: "main-events", more: (left) => `${number(left)} more` })
      : note(empty),
  );
}
