// Draws the buttons with which a reader marks a part, and the marks that it already has.
const MOST_BESIDE = 3;
/** This is the first half of a mark, while the reader looks for the second: { part, hash, focus }. */
let picked = null;

function say(...message) {
  $("status").replaceChildren(...message);
}

function pick(choice) {
  picked = choice;
  if (!choice) return say();
  const cancel = () => {
    const pickedRow = $("view").querySelector(".picked")?.closest(".actions");
    pick(null);
    if (pickedRow && isInSight(pickedRow)) return redrawAround(pickedRow);
    redrawAround(null);
    focusAt(choice.hash === location.hash ? choice.focus : 0);
  };
  const { scope, label } = choice.part;
  const task = {
    whole: `Find what is the same as ${quoted(label)}`,
    wording: `Find where every ${quoted(label)} belongs`,
  };
  say(
    el("span", {}, `${task[scope] ?? `Find where ${quoted(label)} belongs`}, and mark it there.`),
    button("Cancel", cancel),
  );
}

/** Makes a button that changes the marks or the pick, and leaves the reader at its row. */
function action(label, change, attributes) {
  const click = ({ target }) => {
    change();
    redrawAround(target.closest(".actions"));
  };
  return button(label, click, attributes);
}

/** Returns the marks in force beside which `correct` would refuse this one. */
const contradictedBy = (mark) =>
  [...appliedMarks(), ...pending.ready].filter((each) => mark.contradicts(each) && !pending.undoing(each));

/** Tells whether a mark does more than the reader can see at its part. */
function needsPreview(mark, part) {
  if (part.scope === "mention") return false;
  if (mark.relation !== "leaves") return true;
  if (part.scope === "cluster") return false;
  const { mentions: held, size } = part.referent;
  return held.length < size || held.filter((each) => mark.covers(each)).length > part.members.length;
}

/** Makes the button that gives a part the mark that `make` returns. */
function marker(label, part, make) {
  return button(label, ({ target }) => {
    const mark = make(),
      contradicted = contradictedBy(mark);
    const accept = () => {
      const { applied = [], gone } = Object.groupBy(contradicted, (each) => (each.isApplied ? "applied" : "gone"));
      pending.change({ gone, made: [...applied.map((each) => each.takenBack()), mark] });
      pick(null);
      say(el("span", {}, `Marked: ${mark.sentence}.`), el("a", { href: "#marks" }, "Save the marks"));
      redrawAround(target.closest(".actions"));
    };
    if (contradicted.length || needsPreview(mark, part)) preview(mark, contradicted, accept);
    else accept();
  });
}

/** Undoing a pending mark removes it. Undoing an applied one is a pending mark itself, which "Keep" removes. */
function undoer(mark) {
  const undoing = pending.undoing(mark);
  return action(undoing ? "Keep" : "Undo", () => {
    pending.change(mark.isApplied && !undoing ? { made: [mark.takenBack()] } : { gone: [undoing ?? mark] });
    pick(picked);
  });
}

function stateBadge(mark) {
  if (pending.undoing(mark)) return el("strong", { class: "state pending" }, "Applied, to be undone");
  return mark.isApplied
    ? el("strong", { class: "state applied" }, "✓ Applied")
    : el("strong", { class: "state pending" }, "Pending");
}

/** Draws a part's marks, the latest first. */
function marksBeside(part) {
  const own = [...appliedMarks(), ...pending.ready].filter((mark) => part.shows(mark)).reverse();
  const draw = (mark) =>
    el("span", { class: "made" }, el("span", {}, stateBadge(mark), ` ${mark.sentence}`), undoer(mark));
  return [
    own.slice(0, MOST_BESIDE).map(draw),
    own.length > MOST_BESIDE &&
      el("a", { class: "note", href: "#marks" }, counted(own.length - MOST_BESIDE, "more mark")),
  ];
}

/** A picked part moves to this one. A picked whole stays where it is, unless this one is a whole too. */
function joiner(part) {
  const name = quoted(picked.part.label, 24),
    isDrawnIn = picked.part.scope === "whole" && part.scope !== "whole";
  const [moved, other] = isDrawnIn ? [part, picked.part] : [picked.part, part];
  const label = isDrawnIn
    ? `Move ${part.scope === "wording" ? "this wording " : ""}to ${name}`
    : { whole: `Merge with ${name}…`, wording: `Move every ${name} here…` }[moved.scope];
  return moved.canJoin(other) && marker(label ?? `Move ${name} here`, moved, () => moved.joining(other));
}

/** Makes the button that takes a part out, unless a pending mark on it already moves it. */
function leaver(part, label) {
  const isMarked = pending.ready.some((mark) => mark.isMove && part.shows(mark));
  return !isMarked && part.canLeave && marker(label, part, () => part.leaving());
}

const actions = (...children) => el("div", { class: "actions" }, children);

function markButtons(part) {
  if (picked?.part.equals(part)) return actions(action("Picked. Cancel", () => pick(null), { class: "picked" }));
  if (picked) return actions(joiner(part), marksBeside(part));
  const isWording = part.scope === "wording";
  return actions(
    marksBeside(part),
    leaver(part, isWording ? "Take out this wording" : "Not the same"),
    action(isWording ? "Move this wording…" : "Same as…", () =>
      pick({ part, focus: focusIndex(), hash: location.hash }),
    ),
  );
}

const groupButtons = (group) => markButtons(Part.ofGroup(group));
