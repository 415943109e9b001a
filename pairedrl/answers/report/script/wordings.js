// Groups mentions by their wording, as `pairedrl correct` does.

/** These are the characters at which Python splits a text. `\s` differs from them in a few. */
const WHITE_SPACE = /[\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+/;

const evenlySpaced = (text) => text.split(WHITE_SPACE).filter(Boolean).join(" ");

/** Gives two texts of one wording the same form. It mirrors `pairedrl.clusters.wordings.plain_wording`. */
function plainWording(text) {
  const plain = evenlySpaced(text).replaceAll("’", "'");
  return plain.includes(" ") ? plain.replace(/^./su, (first) => first.toLowerCase()) : plain;
}

const wordingOf = (mention) => (mention.wording ??= plainWording(mention.text));

/** Splits mentions into lists that share a key. The longest list comes first. */
const largestFirst = (some, keyOf) => [...Map.groupBy(some, keyOf).values()].sort((a, b) => b.length - a.length);

/** Returns the text that most of these mentions have. */
const commonestText = (some) => largestFirst(some, ({ text }) => text)[0][0].text;

/** Spells a plain wording as the articles do, since "white House" would look like a mistake. */
function asWritten(wording) {
  const some = mentions.filter((each) => each.end - each.start === wording.length && wordingOf(each) === wording);
  return some.length ? commonestText(some) : wording;
}

/** Counts the mentions that the page leaves out, of those that a mark on this wording and its `target` can reach. */
function leftOutWorded(wording, target) {
  const isReached = (mention) => wordingOf(mention) === wording && isWithinReach(mention, target);
  return data.left_out_wordings.find(([row]) => isReached(mentions[row]))?.[1] ?? 0;
}

/** A mark on an entity's wording reaches the whole run, and one on an event's wording reaches that event's story. */
const isWithinReach = (mention, target) =>
  mention.kind === target.kind && (target.kind === "entity" || mention.cluster.story === target.cluster.story);
