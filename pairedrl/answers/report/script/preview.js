// Shows what a mark will do, and lets the reader accept it or not.
const MOST_SOURCES = 10;

function mergePreview({ mention, target }) {
  const [one, other] = [mention.referent, target.referent];
  const whole = (group) =>
    row(
      group.label,
      note(spread(group), group.story && `in the story ${quoted(group.story.label, 70)}`),
      note(
        ...largestFirst(group.mentions, wordingOf)
          .slice(0, 4)
          .map((some) => `${quoted(commonestText(some))} (${number(some.length)})`),
      ),
    );
  return [
    el("h2", { id: "question" }, "Merge these two?"),
    el("ol", { class: "rows" }, whole(one), whole(other)),
    el("p", {}, `They become one ${one.kind} of ${counted(one.size + other.size, "mention")}.`),
    one.kind === "event" &&
      one.story !== other.story &&
      el("p", {}, `It will be in the story ${quoted(other.story.label, 70)}. The two stories stay apart.`),
  ];
}

/** Lists each entity or event that loses mentions by a mark, with their number. Those that lose most come first. */
function sourcesOf(mark) {
  if (mark.scope === "cluster") return [[mark.mention.referent, mark.mention.cluster.size]];
  const home = mark.relation === "belongs" && !pending.moves(mark.target) && mark.target.referent;
  const moved = mentions.filter((each) => mark.covers(each) && (each.referent !== home || pending.moves(each)));
  return largestFirst(moved, ({ referent }) => referent).map((some) => [some[0].referent, some.length]);
}

function movePreview(mark) {
  const sources = sourcesOf(mark),
    rest = sources.slice(MOST_SOURCES),
    total = (some) => some.reduce((sum, [, count]) => sum + count, 0);
  const line = (label, count) => el("li", {}, el("bdi", {}, label), el("span", { class: "note" }, count));
  const isWording = mark.scope === "wording",
    leftOut = isWording && leftOutWorded(mark.wording, mark.target);
  return [
    el("h2", { id: "question" }, `${mark.sentence}?`),
    el("p", {}, sources.length ? `This moves ${counted(total(sources), "mention")}, from:` : "No mention here moves."),
    el(
      "ol",
      { class: "tally" },
      sources
        .slice(0, MOST_SOURCES)
        .map(([group, count]) =>
          line(clipped(group.label, 60), `${number(count)} of ${counted(group.size, "mention")}`),
        ),
      rest.length > 0 && line(counted(rest.length, "other"), counted(total(rest), "mention")),
    ),
    leftOut && el("p", {}, `It also moves up to ${counted(leftOut, "mention")} that this page leaves out.`),
    isWording && el("p", {}, "Articles that you add later follow this mark too."),
  ];
}

/** `contradicted` are the marks that must be undone for this one to hold. */
function preview(mark, contradicted, accept) {
  const dialog = $("preview"),
    them = contradicted.length === 1 ? "it" : "them";
  const accepted = () => {
    dialog.close();
    accept();
  };
  const content = el(
    "div",
    {},
    mark.relation === "same" ? mergePreview(mark) : movePreview(mark),
    contradicted.length > 0 &&
      notice(
        `This contradicts ${counted(contradicted.length, "earlier mark")}: `,
        between([...contradicted.slice(0, 3).map(({ sentence }) => sentence), contradicted.length > 3 && "…"], "; "),
      ),
    filters(
      button(contradicted.length ? `Undo ${them} and accept` : "Accept", accepted, { class: "main" }),
      button("Cancel", () => dialog.close(), { autofocus: true }),
    ),
  );
  dialog.replaceChildren(content);
  dialog.showModal();
}
