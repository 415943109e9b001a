// The list of a reader's marks, and saving them.

function saveMarks() {
  const href = URL.createObjectURL(new Blob([marks.csv()], { type: "text/csv" }));
  el("a", { href, download: "marks.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function markRow(mark) {
  const side = ({ id, text }) => {
    const mention = findMention(id);
    return mention
      ? mentionRow(mention)
      : el("li", { class: "mention" }, el("p", {}, text), note(id, "not in this page"));
  };
  return el(
    "li",
    { class: "card" },
    el(
      "div",
      { class: "foot" },
      el("h2", {}, RELATIONS[mark.relation]),
      el("div", { class: "actions" }, undoer(mark, "Undo")),
    ),
    el("ol", {}, side(mark.first), side(mark.second)),
  );
}

function marksView() {
  const all = marks.load(),
    clear = () => {
      if (!confirm(`Remove ${counted(all.length, "mark")} from this browser?`)) return;
      marks.store([]);
      redraw();
    };
  return [
    heading(null, "Your marks"),
    el(
      "p",
      {},
      "Where the run is wrong, press “Not the same” or “Same as…” beside a mention, an event or a person. The marks stay in this browser. To change the run, save them and give the file to ",
      el("code", {}, "pairedrl correct RUN marks.csv"),
      ".",
    ),
    !marks.areKept &&
      notice("This browser does not let the page store anything. Save the marks before you close or reload it."),
    all.length
      ? filters(
          button(`Save ${counted(all.length, "mark")} as CSV`, saveMarks, { class: "main" }),
          button("Remove all", clear),
        )
      : note("You have marked nothing."),
    paged("marks", [...all].reverse(), markRow, { kind: "marks" }),
  ];
}
