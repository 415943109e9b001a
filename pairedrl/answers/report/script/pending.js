// Keeps the pending marks in the browser, and checks them against the run as this page has it.

/** Says what this page does with a stored mark. It is "ready" to be saved, or "done" because the run has applied it.
 * It is "dropped" if its mention has changed, and "unchecked" if this page cannot tell. */
function stateOf(mark) {
  if (mark.stored.isDropped) return "dropped";
  const isPageNewer = facts.increment > mark.increment;
  if (mark.relation === "take_back") return mark.undone ? "ready" : isPageNewer ? "done" : "unchecked";
  const { key } = mark;
  if (appliedMarks().some((each) => each.increment > mark.increment && each.key === key)) return "done";
  const sides = [mark.scope !== "wording" && [mark.first, mark.mention], mark.second && [mark.second, mark.target]];
  const isAsMarked = ([side, mention]) => mention && JSON.stringify(sideOf(mention)) === JSON.stringify(side);
  const doubtful = sides.filter((each) => each && !isAsMarked(each));
  if (!doubtful.length) return "ready";
  const mayBeLeftOut = data.left_out && doubtful.every(([, mention]) => !mention);
  if (mayBeLeftOut) return facts.increment === mark.increment ? "ready" : "unchecked";
  return isPageNewer ? "dropped" : "unchecked";
}

const isSide = (side) => typeof side?.id === "string" && typeof side.text === "string";

const pending = {
  // All pages that are opened from a disk share one storage. A run keeps its fingerprint until it is resolved again.
  key: `pairedrl pending marks ${facts.base_fingerprint}`,
  /** Older pages keep their marks here. Those meant something else, so they are only ever shown as dropped. */
  olderKey: `pairedrl marks ${facts.base_fingerprint}`,
  areKept: true,
  /** These are in the order in which they were made, which is the order in which `correct` applies them. */
  all: [],
  ready: [],
  unchecked: [],
  dropped: [],
  older: [],

  read(key) {
    try {
      const stored = JSON.parse(localStorage.getItem(key));
      return Array.isArray(stored)
        ? stored.filter((each) => isSide(each?.first) && (!each.second || isSide(each.second)))
        : [];
    } catch (error) {
      if (!(error instanceof SyntaxError)) this.areKept = false;
      return [];
    }
  },
  write(key, stored) {
    try {
      if (stored.length) localStorage.setItem(key, JSON.stringify(stored));
      else localStorage.removeItem(key);
    } catch {
      this.areKept = false;
    }
  },

  /** Reads the marks again, since another tab may have changed them. */
  load() {
    const stored = this.read(this.key),
      isApplied = ({ first, second }) =>
        data.corrections.some((each) => each.first.id === first.id && each.second?.id === second.id);
    this.older = this.read(this.olderKey).filter((each) => each.second && !isApplied(each));
    if (this.areKept) this.store(stored.map((each) => new Mark(each)));
  },
  store(marks) {
    const { ready = [], unchecked = [], dropped = [], done = [] } = Object.groupBy(marks, stateOf);
    for (const mark of dropped) mark.stored.isDropped = true;
    Object.assign(this, { all: marks.filter((mark) => !done.includes(mark)), ready, unchecked, dropped });
    this.write(
      this.key,
      this.all.map(({ stored }) => stored),
    );
  },

  /** Removes the marks that are `gone`, and puts the `made` ones last. */
  change({ gone = [], made = [] }) {
    const keys = new Set([...gone, ...made].map(({ key }) => key));
    this.load();
    this.store([...this.all.filter((mark) => mark.stored.isDropped || !keys.has(mark.key)), ...made]);
  },
  forgetDropped() {
    this.write(this.olderKey, []);
    this.load();
    this.store(this.all.filter((mark) => !mark.stored.isDropped));
  },

  /** Tells whether a pending mark moves a mention. With a `limit`, only the marks before that one count. */
  moves(mention, limit) {
    if (limit?.isApplied) return false;
    for (const mark of this.ready) {
      if (mark === limit) break;
      if (mark.isMove && mark.covers(mention)) return true;
    }
    return false;
  },
  /** Returns the pending mark that takes back an applied one, if there is any. */
  undoing(applied) {
    return this.ready.find(({ undone }) => undone === applied);
  },
};
pending.load();
