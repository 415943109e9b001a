// Lists the mentions of an entity or a cluster, grouped by their wording.

const memberRow = (mention, options) =>
  mentionRow(mention, { ...options, actions: markButtons(Part.ofMention(mention)) });

/** The commonest wording comes first. Where there are several, each shows only a few of its sentences at first. */
function membersList(group, options) {
  const all = (group.byWording ??= largestFirst(group.mentions, wordingOf).map(Part.ofWording));
  const first = all.length > 1 ? 2 : 30;
  const draw = (part) => {
    const wording = wordingOf(part.members[0]);
    return el(
      "li",
      {},
      el(
        "div",
        { class: "foot" },
        el(
          "h3",
          {},
          el("bdi", {}, clipped(part.label, 80)),
          el("span", { class: "note" }, ` ${counted(part.members.length, "mention")}`),
        ),
        wording && markButtons(part),
      ),
      paged(`wording ${wording}`, byArticleDate(part.members), (mention) => memberRow(mention, options), { first }),
    );
  };
  return paged("wordings", all, draw, { kind: "wordings", more: (left) => `Show more wordings (${number(left)})` });
}

/** A link from an article names the mention that was clicked. It is shown first, wherever it is in the list. */
function cameFrom(group, options) {
  const mention = findMention(here.filters.from ?? "");
  if (group.mentions.length < 2 || !group.mentions.includes(mention)) return null;
  return el(
    "section",
    { id: "from", class: "card" },
    el("h2", {}, "The mention that you came from"),
    el("ol", {}, memberRow(mention, options)),
  );
}
