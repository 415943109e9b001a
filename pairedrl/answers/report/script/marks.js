// Says what a mark means. A mark is one row for `pairedrl correct`. It is applied if the run has it as a correction,
// and pending while only this browser has it.
const WORDING = "wording:";

const quoted = (text, most = 40) => `“${isolated(clipped(text, most))}”`;

/** Records a mention so that a later page can tell whether its id still names the same words. */
const sideOf = ({ id, text, start, end }) => ({ id, text: clipped(text, 200), start, end });

class Mark {
  /** `scope` says what `first` stands for: a "mention", its "cluster", a "wording" or a "correction". `increment` is
   * that which applied the mark, or that of the page on which a pending one was made. */
  constructor(stored) {
    const { relation, scope, first, second, increment, number } = stored;
    Object.assign(this, { stored, relation, scope, first, second, increment, number });
    this.wording = scope === "wording" ? plainWording(first.id.slice(WORDING.length)) : undefined;
    /** These are the mentions that `first` and `second` name, if the page holds them. */
    this.mention = ["mention", "cluster"].includes(scope) ? this.find(first) : undefined;
    this.target = second ? this.find(second) : undefined;
    /** This is the applied mark that it takes back, if the run still has that. */
    this.undone = scope === "correction" ? appliedMarks().find((each) => each.isNamedBy(first)) : undefined;
  }

  /** Makes a pending mark. */
  static of(relation, scope, first, target) {
    return new Mark({ relation, scope, first, second: target ? sideOf(target) : null, increment: facts.increment });
  }

  /** A correction outlasts a new reading of the articles, after which its id may name other words. */
  find({ id, text }) {
    const mention = findMention(id);
    return !this.isApplied || mention?.text.startsWith(text.replace(/…$/, "")) ? mention : undefined;
  }

  get isApplied() {
    return this.number !== undefined;
  }
  get isMove() {
    return this.relation === "belongs" || this.relation === "leaves";
  }
  /** These are its cells in the columns first, second and relation. */
  get cells() {
    return [
      this.scope === "cluster" ? `cluster:${this.first.id}` : this.first.id,
      this.second?.id ?? "",
      this.relation,
    ];
  }
  /** This is equal for two marks that say the same. */
  get key() {
    return JSON.stringify([this.scope, this.wording ?? this.first.id, this.second?.id, this.relation]);
  }

  /** Copies of one run may give the same number to different corrections, so the increment is compared too. */
  isNamedBy({ id, increment }) {
    return String(this.number) === id && this.increment === increment;
  }

  /** Makes the pending mark that undoes this applied one. */
  takenBack() {
    const first = { id: String(this.number), text: this.sentence, increment: this.increment };
    return Mark.of("take_back", "correction", first);
  }

  /** Tells whether a mention is among those that the mark moves, or in the first whole that it merges. */
  covers(mention) {
    if (this.scope === "wording") {
      if (!this.target || wordingOf(mention) !== this.wording) return false;
      return this.relation === "leaves"
        ? mention.referent === this.target.referent
        : isWithinReach(mention, this.target);
    }
    if (this.scope === "cluster") return mention.cluster === this.mention?.cluster;
    return this.relation === "same" ? mention.referent === this.mention?.referent : mention === this.mention;
  }

  /** Tells whether `correct` would refuse it beside a `same` or `different` that is in force. */
  contradicts({ relation, mention, target }) {
    const pair = [mention, target];
    if (!pair.every(Boolean) || !pair.some((each) => this.covers(each))) return false;
    const isJoined = (each) => this.relation !== "leaves" && each.referent === this.target.referent;
    const areTogether = pair.every((each) => this.covers(each) || isJoined(each));
    return relation === "different" ? areTogether : relation === "same" && this.isMove && !areTogether;
  }

  get subject() {
    const { scope, first, mention } = this;
    if (scope === "wording" && !first.text) return "A wording of removed articles";
    if (scope === "wording") return `Every ${quoted(this.isApplied ? asWritten(this.wording) : first.text)}`;
    if (scope === "mention") return quoted(first.text);
    return mention
      ? `${quoted(mention.cluster.label)} in the story ${quoted(mention.cluster.story.label)}`
      : `The cluster of ${quoted(first.text)}`;
  }

  get sentence() {
    const { relation, first, second, mention, target } = this;
    if (relation === "take_back") return `Undo correction ${first.id}: ${first.text}`;
    if (!second) return `${this.subject} stands alone`;
    // A group's name is of no use for a mention that is about to leave it, or if that name is the wording that leaves.
    const hasName = (each) =>
      each &&
      !pending.moves(each, this) &&
      (relation !== "leaves" || plainWording(each.referent.label) !== this.wording);
    const name = (each, side) => quoted(hasName(each) ? each.referent.label : side.text);
    if (this.isMove)
      return `${this.subject} ${relation === "leaves" ? "leaves" : "belongs to"} ${name(target, second)}`;
    const names = this.isApplied
      ? [first, second].map(({ text }) => quoted(text))
      : [name(mention, first), name(target, second)];
    return `${names.join(" and ")} are ${relation === "same" ? "the same" : "not the same"}`;
  }
}

const appliedMarks = once(() => data.corrections.map((stored) => new Mark(stored)));
