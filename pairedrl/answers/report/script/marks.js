// Keeps a reader's marks in the browser, and writes them as the CSV that `pairedrl correct` takes.
// A mark is { first, second, relation }, and each side is { id, text } of a mention. One that takes something
// out of its event or entity also has a `part`, and `others` that get a row like `second`: see parting.js.
const marks = {
  // All pages that are opened from a disk share one storage. Mention ids hold until the run is resolved again.
  key: `pairedrl marks ${facts.base_fingerprint}`,
  all: [],
  areKept: true,

  /** Another tab may have changed them. */
  load() {
    try {
      if (this.areKept) this.all = JSON.parse(localStorage.getItem(this.key)) ?? [];
    } catch {
      this.areKept = false;
    }
    return this.all;
  },
  store(all) {
    this.all = all;
    try {
      localStorage.setItem(this.key, JSON.stringify(all));
    } catch {
      this.areKept = false;
    }
  },
  isOf: (mark, one, other) => [mark.first.id, mark.second.id].every((id) => id === one.id || id === other.id),
  of(one, other) {
    return this.all.find((mark) => this.isOf(mark, one, other));
  },
  undo(one, other) {
    this.store(this.load().filter((mark) => !this.isOf(mark, one, other)));
  },
  /** It replaces an earlier mark of the same two mentions. */
  add(one, other, relation, part) {
    const [first, second] = [one, other].map(this.side);
    this.store([...this.load().filter((mark) => !this.isOf(mark, one, other)), { first, second, relation, part }]);
  },
  side: ({ id, text }) => ({ id, text: clipped(text, 200) }),

  /** An apostrophe keeps a spreadsheet from running a formula or dropping a space. `correct` takes it off again. */
  cell: (text) => `"${(/^'*[-+=@＝＋－＠\s]/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`,
  csv() {
    const rows = this.load().flatMap(({ first, second, relation, others = [] }) =>
      [second, ...others].map((other) => [first.id, other.id, relation, first.text, other.text].map(this.cell)),
    );
    // Without the first character, Excel does not read UTF-8.
    return `\ufeff${["first,second,relation,first_text,second_text", ...rows].join("\r\n")}\r\n`;
  },
};
marks.load();
