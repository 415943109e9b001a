// Matches a query against text, forgiving case, accents and punctuation.
const folds = new Map(Object.entries(data.folds));
const LETTER = "[\\p{L}\\p{N}]",
  GAP = "[^\\p{L}\\p{N}]{1,3}";

function foldedLetter(letter) {
  if (!folds.has(letter))
    folds.set(letter, letter.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace("ς", "σ"));
  return folds.get(letter);
}
const folded = (text) => text.replace(/[^\0-\x7f]/gu, foldedLetter).toLowerCase();

/** For each unit of `folded(text)`, where its letter starts in `text`; and then the end. */
function origins(text) {
  const offsets = [];
  let at = 0;
  for (const letter of text) {
    for (let left = folded(letter).length; left > 0; left--) offsets.push(at);
    at += letter.length;
  }
  return [...offsets, at];
}

/** Every term must be found. Words that are quoted, or joined as in O'Rourke, are one term and must stand together. */
class Query {
  constructor(typed) {
    const plain = folded(typed)
      .replace(/[“”„«»]/g, '"')
      .trim();
    const terms = (plain.match(/"[^"]*"?|[^\s"]+/g) ?? [])
      .map((term) => term.match(/[\p{L}\p{N}]+/gu)?.join(GAP))
      .filter(Boolean);
    if (plain && !terms.length) terms.push(plain.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    this.isEmpty = !terms.length;
    this.anywhere = terms.map((term) => new RegExp(term, "u"));
    this.line = new RegExp(`^(?:the )?${terms.join(GAP)}\\.?$`, "mu");
    // With the term in front, the browser can skip quickly to where it stands.
    this.whole = terms.map((term) => new RegExp(`${term}(?!${LETTER})(?<!${LETTER}${term})`, "u"));
  }

  /** The items that match as whole words, and those that match only inside words. Each comes once, by its best field.
   * The later fields have other wordings, a line each. One that is just the query counts as the first field. */
  among(items, fields) {
    const whole = fields.map(() => []),
      partly = fields.map(() => []);
    items.forEach((item, row) => {
      let best;
      for (let field = 0; field < fields.length; field++) {
        const text = fields[field][row];
        if (!this.anywhere.every((term) => term.test(text))) continue;
        if (this.whole.every((term) => term.test(text)))
          return whole[field > 0 && this.line.test(text) ? 0 : field].push(item);
        best ??= partly[field];
      }
      best?.push(item);
    });
    return { whole: whole.flat(), partly: partly.flat() };
  }

  /** Where the terms lie in `text`. One that is there as a whole word is not also shown inside other words. */
  spansIn(text) {
    const plain = folded(text);
    const found = this.anywhere.flatMap((term, nth) => [
      ...plain.matchAll(new RegExp(this.whole[nth].test(plain) ? this.whole[nth] : term, "gu")),
    ]);
    const offsets = found.length ? origins(text) : [];
    return found.map(({ index, 0: match }) => ({
      start: offsets[index],
      end: offsets[index + match.length],
      found: true,
    }));
  }

  highlighted(text) {
    return pieces(text, 0, text.length, this.spansIn(text)).map((piece) =>
      piece.span ? el("mark", { class: "found" }, piece.text) : piece.text,
    );
  }
}
const NO_QUERY = new Query("");
