// Lists the marks, and saves the pending ones as the CSV that `pairedrl correct` takes.

/** An apostrophe keeps a spreadsheet from running a formula or dropping a space. `correct` takes it off again. */
const csvCell = (text) => `"${(/^'*[-+=@＝＋－＠\s]/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;

function saveMarks() {
  pending.load();
  const rows = pending.ready.map(({ cells, first, second }) => [...cells, first.text, second?.text ?? ""].map(csvCell));
  // Without the first character, Excel does not read UTF-8.
  const csv = `\ufeff${["first,second,relation,first_text,second_text", ...rows].join("\r\n")}\r\n`;
  const href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  el("a", { href, download: "marks.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function markCard(mark) {
  const { scope, first, second, mention, target } = mark.undone ?? mark;
  const side = ({ id, text }, found) =>
    found
      ? mentionRow(found, { actions: note(["now in ", linkTo(found.referent, clipped(found.referent.label, 40))]) })
      : el("li", { class: "mention" }, el("p", {}, text), note(id, "not in this page"));
  return el(
    "li",
    { class: "card" },
    el(
      "div",
      { class: "foot" },
      el("h3", {}, stateBadge(mark), mark.isApplied ? ` ${mark.number}. ` : " ", mark.sentence),
      el("div", { class: "actions", "data-key": mark.number ?? mark.key }, undoer(mark)),
    ),
    el("ol", {}, scope !== "wording" && side(first, mention), second && side(second, target)),
  );
}

/** Lists marks that are not saved by their stored words alone, since their ids may now name other mentions. */
const unsavedList = (name, some) =>
  paged(name, some, ({ relation, first, second }) =>
    row(
      between([quoted(first.text), String(relation).replace("_", " "), second && quoted(second.text)], " · "),
      note(first.id, second?.id),
    ),
  );

/** Tells the reader of dropped marks in every view, until they are dismissed. */
function droppedNotice() {
  const count = pending.dropped.length + pending.older.length;
  return (
    count > 0 &&
    here.view !== "marks" &&
    notice(`This page has dropped ${number(count)} of your marks. `, el("a", { href: "#marks" }, "See which"))
  );
}

function droppedSection() {
  const { dropped, older } = pending;
  const dismiss = () => {
    pending.forgetDropped();
    redraw();
  };
  return (
    dropped.length + older.length > 0 &&
    section(
      "Dropped",
      el("p", {}, "These marks are not saved. Make them again if they are still needed."),
      dropped.length > 0 && [
        note("Their articles were removed or replaced after you marked them."),
        unsavedList("dropped", dropped),
      ],
      older.length > 0 && [
        note("They were made in the report of an earlier version, where a mark meant something else."),
        unsavedList("older", older),
      ],
      filters(button("Dismiss", dismiss)),
    )
  );
}

function marksView() {
  const { ready, unchecked } = pending;
  const remover = (label, gone) =>
    button(label, () => {
      if (!confirm(`Remove ${counted(gone.length, "pending mark")} from this browser?`)) return;
      pending.change({ gone });
      redraw();
    });
  return [
    heading(null, "Your marks"),
    el(
      "p",
      {},
      "Where the run is wrong, press “Not the same” or “Same as…” beside a mention, an event or a person. A mark is pending, and only in this browser, until you save it and give the file to ",
      el("code", {}, "pairedrl correct RUN marks.csv"),
      ".",
    ),
    !pending.areKept &&
      notice("This browser does not let the page store anything. Save the marks before you close or reload it."),
    droppedSection(),
    section(
      "Pending",
      ready.length
        ? filters(
            button(`Save ${counted(ready.length, "mark")} as CSV`, saveMarks, { class: "main" }),
            remover("Remove all", ready),
          )
        : note("No mark is pending."),
      paged("pending", ready.toReversed(), markCard, { kind: "marks" }),
    ),
    unchecked.length > 0 &&
      section(
        "Made in another report",
        el(
          "p",
          {},
          "This page cannot check what these marks name, so it does not save them. Save them from the report in which you made them.",
        ),
        unsavedList("unchecked", unchecked),
        filters(remover("Remove these", unchecked)),
      ),
    appliedMarks().length > 0 &&
      section("Applied", paged("applied", appliedMarks().toReversed(), markCard, { kind: "marks" })),
  ];
}
