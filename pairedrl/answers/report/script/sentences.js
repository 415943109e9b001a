// Shows mentions in their sentences.
const CONTEXT = 240,
  LONGEST_SPAN = 600;
const ROLES = { arg0: "who", arg1: "what or whom", loc: "where", time: "when" };

/** The number of a mention's sentence in its article. */
function sentenceNumber({ article: { bounds }, start }) {
  let low = 0,
    high = bounds.length / 2 - 1;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (bounds[2 * middle + 1] > start) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Of a long sentence, only the part around `start` to `end`. `draw` gets each piece that one of `spans` covers. */
function passage(text, first, last, { start, end }, spans, draw) {
  const onLetter = (at) => (/[\udc00-\udfff]/.test(text[at] ?? "") ? at - 1 : at);
  const low = onLetter(Math.max(Math.min(first, start), start - CONTEXT));
  const high = onLetter(Math.min(Math.max(last, end), Math.min(end, start + LONGEST_SPAN) + CONTEXT));
  const drawn = pieces(text, low, high, spans).map((piece) => (piece.span ? draw(piece.span, piece.text) : piece.text));
  return el("p", { class: "sentence", dir: "auto" }, low > first && "…", drawn, high < last && "…");
}

function sentenceBounds(span) {
  const { text, bounds } = span.article,
    edge = 2 * sentenceNumber(span);
  return [bounds[edge] ?? 0, bounds[edge + 1] ?? text.length];
}

const textOf = ({ article, start, end }) => article.text.slice(start, end);
const sentenceText = (span) => span.article.text.slice(...sentenceBounds(span));

/** Draws the sentence of a mention, or of other words of an article. `around` is the part that must be shown. */
const inSentence = (span, spans, draw, around = span) =>
  passage(span.article.text, ...sentenceBounds(span), around, spans, draw);

function markedSentence(mention, withRoles) {
  return inSentence(mention, [...((withRoles && mention.roles) || []), mention], ({ role }, text) =>
    role
      ? el("span", { class: `role ${role}`, title: `${role}: ${ROLES[role]}` }, text)
      : el("mark", { class: mention.kind }, text),
  );
}

const roleText = (mention, name) => {
  const span = mention.roles?.find(({ role }) => role === name);
  return span && clipped(mention.article.text.slice(span.start, span.end), 200);
};

/** The link to a mention in its article. */
const sourceOf = (mention) =>
  el("a", { class: "source", href: address("mention", mention.id) }, clipped(mention.article.label, 70));

/** With `details` it has the mention's roles, type and score. */
function mentionRow(mention, { details = false, actions = null, label = null } = {}) {
  const roles =
    details &&
    mention.roles?.map(({ role }) =>
      el("span", {}, el("span", { class: `role ${role}` }, role), ` ${roleText(mention, role)}`),
    );
  const score = details && mention.confidence !== null && `mean score ${mention.confidence.toFixed(2)}`;
  return el(
    "li",
    { class: "mention" },
    markedSentence(mention, details),
    roles && note(...roles),
    el(
      "div",
      { class: "foot" },
      note(
        label && el("strong", {}, label),
        mention.article.publisher,
        sourceOf(mention),
        spelt(mention.article.date),
        details && mention.type !== "other" && mention.type,
        score,
      ),
      actions,
    ),
  );
}

const byArticleDate = (some) => inOrderOfDate(some, (mention) => mention.article.date);
