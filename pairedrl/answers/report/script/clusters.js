// Clusters: the mentions of one event or entity in one story, and the weakest link among them.

function clustersView() {
  const listed = clusters.filter(clusterFilter());
  return [
    heading(null, "Clusters"),
    note(`${counted(listed.length, "cluster")}, those in the most articles first`),
    filters(kindChoice(), storyChoice()),
    paged("clusters", listed, clusterRow),
  ];
}

function sideBySide(pair) {
  const rows = Object.keys(ROLES)
    .map((role) => [role, ...pair.map((mention) => roleText(mention, role))])
    .filter(([, a, b]) => a || b);
  return (
    rows.length > 0 && [
      table(["Role", "A", "B"], rows),
      note("The roles stand side by side only: this page has no match scores for them."),
    ]
  );
}

function roleScores(roles) {
  const present = roles.filter((role) => role.texts.some(Boolean));
  if (!present.length) return note("Neither mention has an argument.");
  const rows = present.map((role) => [
    role.role,
    ...role.texts,
    role.match?.toFixed(2),
    role.probability_without.toFixed(2),
  ]);
  return [
    table(["Role", "A", "B", "Match", "Score without it"], rows),
    note("Each role is removed alone. The classifier is not linear, so the changes do not add up."),
  ];
}

/** Draws one mention of a weakest link, with the button that takes out just that one. */
function linkSide(mention, label) {
  const part = Part.ofMention(mention);
  return mentionRow(mention, { label, actions: actions(marksBeside(part), leaver(part, `${label} does not belong`)) });
}

function weakestLink(cluster) {
  const { pair, score } = cluster.weakest,
    roles = explained.get(cluster.id);
  return el(
    "section",
    { id: "weakest", class: "card" },
    el("h2", {}, `Weakest link: ${score.toFixed(2)}`),
    note(
      `The lowest scored pair${facts.reader ? ", or link of the reader" : ""}. Clusters merge while their mean score is above ${facts.thresholds[cluster.kind]}.`,
    ),
    pair.every(Boolean)
      ? [
          el(
            "ol",
            {},
            pair.map((mention, side) => linkSide(mention, "AB"[side])),
          ),
          roles ? roleScores(roles) : sideBySide(pair),
        ]
      : note("This page does not hold both of its mentions."),
  );
}

function whenOf(event) {
  const source = note(dateSource(event));
  return [
    dateLink(event.date) ?? "unknown",
    (event.date || event.firstReported) && source,
    event.dateWords && dateSentence(event),
  ];
}

function about({ story, entity, event }) {
  const participant = ({ entity, role }) =>
    el("p", {}, linkTo(entity), role && el("span", { class: "note" }, ` ${PARTS[role]}`));
  const lines = [
    ["Status", event?.status && (statusMark(STATUSES[event.status]) ?? "happened")],
    ["When", event && whenOf(event)],
    ["Where", event?.place],
    ["Who", event?.participants.length > 0 && event.participants.slice(0, 12).map(participant)],
    ["Entity", entity && linkTo(entity)],
    ["Story", linkTo(story)],
  ];
  return el(
    "dl",
    {},
    lines.filter(([, value]) => value).map(([term, value]) => [el("dt", {}, term), el("dd", {}, value)]),
  );
}

function clusterView(cluster) {
  const options = { details: true };
  return [
    heading(
      cluster.kind === "entity" ? "Entity, in one story" : cluster.event?.speech ? "Event of speech" : "Event",
      cluster.label,
    ),
    el("div", { class: "foot" }, note(spread(cluster)), groupButtons(cluster)),
    heldNote(cluster.mentions.length, cluster.size, "mention"),
    cameFrom(cluster, options),
    columns(el("section", { id: "mentions" }, el("h2", {}, "Mentions"), membersList(cluster, options)), [
      section("About", about(cluster), mistakesOf(cluster)),
      cluster.weakest && weakestLink(cluster),
    ]),
    el("footer", {}, note(`id: ${cluster.id}`)),
  ];
}
