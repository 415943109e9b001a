// The buttons with which a reader marks two things as the same or not. A cluster or an entity is marked through one of
// its mentions, since a mention's id means the same after any other correction.
const RELATIONS = { same: "the same", different: "not the same" };
/** The first half of a mark, while the reader looks for the second: { mention, label }. */
let picked = null;

/** The mention that best stands for these: one worded as their label, else a longer one than a pronoun. */
function standIn(some, label) {
  return some.find(({ text }) => text === label) ?? some.find(({ text }) => text.length > 5) ?? some[0];
}

function say(...message) {
  $("status").replaceChildren(...message);
}

function pick(choice) {
  picked = choice;
  if (!choice) return say();
  const cancel = () => {
    pick(null);
    redraw();
    focusAt(choice.hash === location.hash ? choice.focus : 0);
  };
  say(
    el("span", {}, `Find what to compare with “${clipped(choice.label, 60)}”, and mark it there.`),
    button("Cancel", cancel),
  );
}

/** Draws again, and keeps the focus on the same row of buttons. */
function acting(change) {
  return (event) => {
    const row = [...$("view").querySelectorAll(".actions")].indexOf(event.target.closest(".actions"));
    change();
    redraw();
    $("view").querySelectorAll(".actions")[row]?.querySelector("button")?.focus({ preventScroll: true });
  };
}

function marker(label, one, other, relation, part) {
  return button(
    label,
    acting(() => {
      marks.add(one, other, relation, part);
      settleMarks();
      pick(null);
      const said = `Marked “${clipped(one.text, 40)}” and “${clipped(other.text, 40)}” as ${RELATIONS[relation]}.`;
      say(el("span", {}, said), el("a", { href: "#marks" }, "Save the marks"));
    }),
  );
}

function undoer({ first, second }, label) {
  return button(
    label,
    acting(() => {
      marks.undo(first, second);
      settleMarks();
      pick(picked);
    }),
    { class: "marked" },
  );
}

/** For a mention, or for the group with this `label` that it stands for. `part` is what can be taken out with it. */
function markButtons(mention, label, part) {
  const row = (...buttons) => el("div", { class: "actions" }, buttons);
  if (picked) {
    if (picked.mention === mention)
      return row(
        button(
          "Picked. Cancel",
          acting(() => pick(null)),
          { class: "marked" },
        ),
      );
    if (picked.mention.kind !== mention.kind) return row();
    const name = `“${clipped(picked.label, 24)}”`;
    return row(
      marker(`The same as ${name}`, mention, picked.mention, "same"),
      marker(`Not the same as ${name}`, mention, picked.mention, "different"),
    );
  }
  const id = mention.id,
    isParted = partsFrom(mention.referent).some((mark) => mark.first.id === id && mark.part === part);
  const rest = part && !isParted && restFor(mention, staying(mention.referent, partOf(mention, part)));
  const made = marks.all
    .filter((mark) => mark.first.id === id && (!mark.part || mark.part === part))
    .map((mark) => undoer(mark, `Marked ${RELATIONS[mark.relation]} as “${clipped(mark.second.text, 24)}”. Undo`));
  const start = () => pick({ mention, label, focus: focusIndex(), hash: location.hash });
  return row(
    made,
    rest && marker("Not the same", mention, rest, "different", part),
    button("Same as…", acting(start)),
  );
}

/** Draws the rows of a cluster's or an entity's mentions, each with its buttons. */
function memberRows(group, options) {
  const part = group.mentions.length > 1 && "mention";
  return (mention) => mentionRow(mention, { ...options, actions: markButtons(mention, mention.text, part) });
}

const groupButtons = (group) => markButtons(standIn(group.mentions, group.label), group.label);

/** A link from an article names the mention that was clicked. It is shown first, wherever it is in the list. */
function cameFrom(group, row) {
  const mention = findMention(here.filters.from ?? "");
  if (group.mentions.length < 2 || !group.mentions.includes(mention)) return null;
  return el(
    "section",
    { id: "from", class: "card" },
    el("h2", {}, "The mention that you came from"),
    el("ol", {}, row(mention)),
  );
}
