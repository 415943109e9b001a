// With gold labels: the clusters that the run wrongly merged, and the gold clusters that it wrongly split.
const MISTAKES = {
  merges: { view: "merge", title: "Wrong merges", noun: "wrong merge", verb: "Joins", part: "gold cluster" },
  splits: { view: "split", title: "Wrong splits", noun: "wrong split", verb: "Split into", part: "predicted cluster" },
};

const mistakes = Object.fromEntries(
  Object.entries(data.mistakes ?? {}).map(([name, { rows }]) => [
    name,
    rows.map((stored) => {
      const parts = stored.parts.map((part) => ({ ...part, mentions: part.mentions.map((each) => mentions[each]) }));
      const [mention] = parts[0].mentions;
      return {
        ...stored,
        ...MISTAKES[name],
        parts,
        cluster: mention.cluster,
        label: name === "merges" ? mention.cluster.label : parts[0].wording,
      };
    }),
  ]),
);

const harm = ({ pairs, verb, count, part }) => [counted(pairs, "wrong pair"), `${verb} ${counted(count, part)}`];
const findMistake = (name) => (id) =>
  mistakes[name]?.find((each) => each.id === id) ?? mistakes[name]?.find((each) => each.id === aliases().get(id));

function mistakeRow(mistake) {
  const parts = mistake.parts.slice(0, 4).map(({ wording, size }) => `“${clipped(wording, 60)}” (${number(size)})`);
  return row(
    linkTo(mistake),
    note(...harm(mistake), mistake.cluster.kind),
    note(...parts, mistake.count > parts.length && "…"),
  );
}

function mistakesView(name) {
  const passes = clusterFilter(),
    listed = mistakes[name].filter(({ cluster }) => passes(cluster)),
    { title, noun } = MISTAKES[name];
  return [
    heading(null, title),
    note(`${counted(listed.length, noun)}, those with the most wrong pairs of mentions first`),
    heldNote(mistakes[name].length, data.mistakes[name].total, noun),
    filters(kindChoice(), storyChoice()),
    paged(name, listed, mistakeRow),
  ];
}

function mistakeView(mistake) {
  const isMerge = mistake.view === "merge";
  const part = ({ id, wording, size, mentions: members }) =>
    el(
      "li",
      {},
      el(
        "h2",
        {},
        el("bdi", {}, isMerge ? wording : linkTo(members[0].cluster, wording)),
        ` · ${counted(size, "mention")}`,
      ),
      note(id),
      paged(`part ${id}`, members, (mention) => mentionRow(mention, { details: true }), { first: 5 }),
    );
  return [
    heading(mistake.noun, mistake.label),
    note(
      ...harm(mistake),
      counted(mistake.size, "mention"),
      isMerge ? linkTo(mistake.cluster, mistake.id) : mistake.id,
    ),
    heldNote(mistake.parts.length, mistake.count, mistake.part),
    paged("parts", mistake.parts, part, { kind: "parts" }),
  ];
}

/** Links to those that a cluster takes part in. */
function mistakesOf(cluster) {
  const involving = Object.values(mistakes)
    .flat()
    .filter(({ parts }) => parts.some((part) => part.mentions[0].cluster === cluster));
  return involving.map((mistake) =>
    note(linkTo(mistake, `A ${mistake.noun}: ${clipped(mistake.label, 60)}`), counted(mistake.pairs, "wrong pair")),
  );
}
