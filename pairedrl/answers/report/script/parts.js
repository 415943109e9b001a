// Describes the things beside which a reader can mark, and makes their marks. Such a part is one "mention", a "wording"
// in a group, a story's "cluster" of an entity, or a "whole" entity or event.

class Part {
  /** `members` are its mentions in the page. */
  constructor(scope, members, label) {
    Object.assign(this, { scope, members, label, referent: members[0].referent, kind: members[0].kind });
  }
  static ofMention = (mention) => new Part("mention", [mention], mention.text);
  static ofWording = (members) => new Part("wording", members, commonestText(members));
  /** A cluster that is all of its entity counts as that whole. */
  static ofGroup = (group) =>
    new Part(group.entity?.size > group.size ? "cluster" : "whole", group.mentions, group.label);

  equals(other) {
    return this.scope === other.scope && this.members[0] === other.members[0];
  }

  /** Tells whether pending marks move all its mentions. */
  get isMoving() {
    return this.members.every((each) => pending.moves(each));
  }

  /** Tells whether a mark is shown beside it. */
  shows(mark) {
    const [member] = this.members,
      { scope, relation, mention, target } = mark;
    if (this.scope === "mention") return scope === "mention" && relation !== "same" && mention === member;
    if (this.scope === "cluster") return scope === "cluster" && mark.covers(member);
    if (this.scope === "wording") {
      if (mark.wording !== wordingOf(member)) return false;
      if (!mark.isApplied || relation !== "leaves" || !target) return mark.covers(member);
      // The run does not record which mentions left, so the mark is shown at groups that mostly have this wording.
      return isWithinReach(member, target) && 2 * this.members.length > this.referent.mentions.length;
    }
    if (relation === "same") return [mention, target].some((each) => each?.referent === this.referent);
    if (scope === "cluster") return mark.covers(member) && member.cluster.size === this.referent.size;
    return mark.isApplied && relation === "leaves" && target?.referent === this.referent;
  }

  get canLeave() {
    if (this.scope === "whole") return false;
    if (this.scope !== "wording") return this.referent.size > 1;
    return this.referent.mentions.some((each) => this.staysBehind(each));
  }
  staysBehind(mention) {
    return wordingOf(mention) !== wordingOf(this.members[0]) && !pending.moves(mention);
  }

  /** This is how a row names it as its `first`. */
  get side() {
    if (this.scope !== "wording") return sideOf(anchorOf(this.members, this.label));
    return { id: WORDING + evenlySpaced(this.label), text: clipped(this.label, 200) };
  }

  /** Makes the mark that takes it out of its entity or event. */
  leaving() {
    const rest = this.scope === "wording" && this.referent.mentions.filter((each) => this.staysBehind(each));
    return Mark.of("leaves", this.scope, this.side, rest && anchorOf(rest, this.referent.label));
  }

  canJoin(other) {
    if (this.kind !== other.kind) return false;
    if (this.scope === "wording") return isWithinReach(this.members[0], other.members[0]);
    if (this.referent !== other.referent) return true;
    return this.scope !== "whole" && (this.isMoving || other.isMoving);
  }

  /** Makes the mark that moves it to where the other part is, or that merges two wholes. */
  joining(other) {
    const others = other.members.filter((each) => this.scope !== "mention" || each !== this.members[0]);
    const target = anchorOf(others.length ? others : other.members, other.label);
    return this.scope === "whole"
      ? Mark.of("same", "mention", this.side, target)
      : Mark.of("belongs", this.scope, this.side, target);
  }
}

/** Chooses the mention by which a row names these. It avoids one that a mark moves or has moved, because that one
 * may be elsewhere when the row is applied. */
function anchorOf(some, label) {
  const moves = appliedMarks().filter(({ isMove }) => isMove),
    staying = some.filter((each) => !pending.moves(each));
  const unmoved = staying.filter((each) => !moves.some((mark) => mark.covers(each)));
  return standIn(
    [unmoved, staying, some].find(({ length }) => length),
    label,
  );
}
