// Takes just the marked mentions out of their event or entity. Given one pair, `correct` would share out all the other
// mentions by their wording and position, and could send most of them after the stray. So such a mark is also against
// each mention that would follow. Its `part` says what leaves: its first "mention", or that mention's "cluster".

const judged = ([one, other, relation]) => [findMention(one), findMention(other), relation];
const corrections = once(() => data.corrections.map(judged));

/** Pairs of mentions and their relation: the run's corrections, and the marks that stand for just their pair. */
function judgedPairs() {
  const plain = marks.all.filter(({ part }) => !part).map((mark) => [mark.first.id, mark.second.id, mark.relation]);
  return [...corrections(), ...plain.map(judged)];
}

const partOf = (mention, part) => (part === "cluster" ? mention.cluster.mentions : [mention]);

/** The marks that part something from this referent. One that the run already obeys is not among them. */
const partsFrom = (referent) =>
  marks.all.filter(
    ({ part, first, second }) => part && [first, second].every(({ id }) => findMention(id)?.referent === referent),
  );

/** Those that stay if the marked mentions and these `more` leave, each with all that were called the same as it. */
function staying(referent, more = []) {
  const marked = partsFrom(referent).flatMap(({ first, part }) => partOf(findMention(first.id), part));
  const leaving = new Set([...marked, ...more]),
    same = judgedPairs().filter(([one, other, relation]) => one && other && relation === "same");
  for (const mention of leaving)
    for (const [one, other] of same) if (mention === one || mention === other) leaving.add(one).add(other);
  return referent.mentions.filter((mention) => !leaving.has(mention));
}

/** The mention that stands for those that stay: if it can be, one with the name from the stray's own story. */
function restFor(stray, stay) {
  const { label } = stray.referent,
    lastWord = label.split(" ").at(-1);
  const named = stay.filter(({ cluster, text }) => cluster === stray.cluster && text.endsWith(lastWord));
  return standIn(named.length ? named : stay, label);
}

function wordsIn(texts) {
  const words = texts.flatMap((text) => text?.match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => word.toLowerCase());
  return [...new Set(words)].filter((word) => !["a", "an", "of", "s", "the"].includes(word)).sort();
}
const allWords = (some) => wordsIn(some.map(({ text }) => text));
const nameWords = (some) => wordsIn(some.map(({ name }) => name));
/** The words by which `correct` compares clusters. */
const clusterWords = (some) => (some.some(({ name }) => name) ? nameWords(some) : allWords(some));

/** A mention for each wording among `groups` that shares a word with `words`. The very same wording is enough. */
function wordedLike(words, groups, wordsOf) {
  const alike = groups.filter((group) => wordsOf(group).some((word) => words.includes(word)));
  const wordings = Map.groupBy(alike, (group) => String(wordsOf(group)));
  return (wordings.has(String(words)) ? [wordings.get(String(words))] : [...wordings.values()]).map(([[one]]) => one);
}

/** Those that stay, but that `correct` might send after a stray. `leaving` are all that leave its cluster. */
function followers(stray, leaving, stay) {
  const clusters = Map.groupBy(stay, ({ cluster }) => cluster),
    inCluster = clusters.get(stray.cluster) ?? [],
    beside = inCluster.filter(({ article }) => article === stray.article);
  const elsewhere = [...clusters.values()].filter((each) => each !== inCluster);
  return [
    beside.findLast(({ start }) => start <= stray.start),
    beside.find(({ start }) => start > stray.start),
    ...wordedLike(
      allWords([stray]),
      inCluster.map((each) => [each]),
      allWords,
    ),
    ...wordedLike(clusterWords(leaving), elsewhere, clusterWords),
  ];
}

/** Where nothing else decides, the larger side wins. So enough are held in each cluster, and enough clusters. */
function outnumber(held, stay, gone) {
  const staysIn = Map.groupBy(stay, ({ cluster }) => cluster),
    isHeld = (mention) => held.has(mention);
  for (const [cluster, leaving] of gone) {
    const kept = staysIn.get(cluster) ?? [];
    for (const mention of kept) if (kept.filter(isHeld).length <= leaving.length) held.add(mention);
  }
  const parts = [...staysIn.values()];
  for (const kept of parts)
    if (!kept.some(isHeld) && parts.filter((each) => each.some(isHeld)).length < gone.size) held.add(kept[0]);
}

/** Gives each mark that parts something from `referent` its `second` and its `others`. All marks get the same ones,
 * because a mention that a row names could else join a stray that it is not named with. */
function settle(referent) {
  const partings = partsFrom(referent),
    stay = staying(referent),
    stays = new Set(stay);
  if (!partings.length || !stay.length) return;
  const gone = Map.groupBy(
    referent.mentions.filter((mention) => !stays.has(mention)),
    ({ cluster }) => cluster,
  );
  const strays = partings.map(({ first }) => findMention(first.id)),
    rests = strays.map((stray) => restFor(stray, stay));
  const following = strays.flatMap((stray) => followers(stray, gone.get(stray.cluster), stay));
  const held = new Set([...rests, ...following, ...judgedPairs().flat()].filter((each) => stays.has(each)));
  outnumber(held, stay, gone);
  partings.forEach((mark, index) => {
    mark.second = marks.side(rests[index]);
    mark.others = [...held].filter((each) => each !== rests[index]).map(marks.side);
  });
}

/** Any change of the marks may change who stays. */
function settleMarks() {
  const referents = marks.all.filter(({ part }) => part).map(({ first }) => findMention(first.id)?.referent);
  for (const referent of new Set(referents)) if (referent) settle(referent);
  marks.store(marks.all);
}
