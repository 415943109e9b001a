// Chooses the view for the address, and follows the reader from one to the next.
const LISTS = new Map(
  [
    ["overview", { title: "Overview", show: overviewView }],
    days.length > 0 && ["days", { title: "Days", show: daysView }],
    ["stories", { title: "Stories", show: storiesView }],
    entities.length > 0 && ["people", { title: "People", show: peopleView }],
    events.length > 0 && ["timeline", { title: "Timeline", show: timelineView }],
    ["articles", { title: "Articles", show: articlesView }],
    ["clusters", { title: "Clusters", show: clustersView }],
    ...Object.keys(mistakes).map((name) => [name, { title: MISTAKES[name].title, show: () => mistakesView(name) }]),
    ["marks", { title: "Marks", show: marksView }],
    ["search", { show: searchView }],
  ].filter(Boolean),
);

const THINGS = new Map([
  ["story", { list: "stories", find: findStory, show: storyView }],
  ["day", { list: "days", find: findDay, show: dayView }],
  ["entity", { list: "people", find: findEntity, show: entityView }],
  ["cluster", { list: "clusters", find: findCluster, show: clusterView }],
  [
    "article",
    {
      list: "articles",
      find: (id) => articleIds().get(id),
      show: (article) => articleView(article, chosenSentence(article)),
    },
  ],
  ["mention", { list: "articles", find: findMention, show: (mention) => articleView(mention.article, mention) }],
  ["merge", { list: "merges", noun: "wrong merge", find: findMistake("merges"), show: mistakeView }],
  ["split", { list: "splits", noun: "wrong split", find: findMistake("splits"), show: mistakeView }],
]);

function goneView(noun, id) {
  const mention = ["cluster", "entity"].includes(noun) && findMention(id.replace(/^entity:|@\d+$/g, ""));
  return [
    heading(null, `This ${noun} is ${data.left_out ? "not in this page" : "gone"}`),
    el(
      "p",
      {},
      "The link names ",
      el("code", {}, id),
      `. The run has changed since the link was made${data.left_out ? ", or this page leaves that part out" : ""}.`,
    ),
    mention && el("p", {}, "A mention with that id belongs to ", linkTo(mention.referent), "."),
  ];
}

function currentView() {
  const { view, id } = here,
    thing = THINGS.get(view);
  if (!thing) return LISTS.has(view) && !id ? [lostFilters(), LISTS.get(view).show()] : goneView("view", location.hash);
  const item = thing.find(id),
    noun = thing.noun ?? view;
  if (!item) return goneView(noun, id);
  return [
    item.id !== id && notice("The link names ", el("code", {}, id), `, which has become part of this ${noun}.`),
    thing.show(item),
  ];
}

function lostFilters() {
  return [
    ["story", "story", findStory],
    ["who", "entity", findEntity],
  ].map(
    ([name, noun, find]) =>
      here.filters[name] &&
      !find(here.filters[name]) &&
      notice(`The link’s ${noun} is not in this page, so that filter is off.`),
  );
}

function drawTabs() {
  const current = THINGS.get(here.view)?.list ?? here.view;
  for (const tab of $("tabs").children) {
    if (tab.hash === `#${current}`) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
    if (tab.hash === "#marks")
      tab.textContent = pending.ready.length ? `Marks (${number(pending.ready.length)})` : "Marks";
  }
}

/** A browser forgets the letters typed into a `select` that leaves the page, so the new view is put around that. */
function draw(select) {
  const view = el(
    "div",
    { class: `view-${LISTS.has(here.view) ? here.view : "thing"}` },
    data.left_out && notice(data.left_out),
    droppedNotice(),
    currentView(),
  );
  const twin = select && view.querySelector(`select[name="${select.name}"]`);
  if (twin) replaceAround(select, twin);
  else $("view").replaceChildren(view);
  drawTabs();
  document.title = `${clipped($("view").querySelector("h1").textContent, 80)} · ${$("home").textContent}`;
}

/** A new visit starts at its heading, or at the mention that its link names. An earlier one is as it was left. */
function arrive({ typing = false } = {}) {
  const isFirst = !visit;
  enterVisit();
  $("preview").close();
  $("view").style.minHeight = "";
  if (!picked) say();
  if (!typing) $("search").value = (here.view === "search" && here.filters.q) || "";
  draw();
  scrollTo(0, visit.scroll ?? 0);
  if (typing) return;
  const chosen = $("view").querySelector(".chosen");
  if (visit.scroll === undefined) chosen?.scrollIntoView({ block: "center" });
  if (visit.focus >= 0) focusAt(visit.focus);
  else if (chosen || !isFirst) (chosen ?? $("view").querySelector("h1")).focus({ preventScroll: true });
}

let nextSearch = null;

function searchTyped() {
  cancelAnimationFrame(nextSearch);
  nextSearch = null;
  const q = $("search").value;
  if (here.view === "search") return setFilters({ q });
  leaveVisit();
  history.pushState(null, "", address("search", null, { q }));
  arrive({ typing: true });
}

history.scrollRestoration = "manual";
$("tabs").append(
  ...[...LISTS].filter(([, { title }]) => title).map(([view, { title }]) => el("a", { href: `#${view}` }, title)),
);
addEventListener("hashchange", () => {
  leaveVisit();
  arrive();
});
addEventListener("pagehide", leaveVisit);
addEventListener("storage", ({ key }) => {
  if (key !== pending.key) return;
  pending.load();
  // An open preview tells of the marks as they were.
  $("preview").close();
  redrawAround(null);
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
  event.preventDefault();
  $("search").select();
  $("search").focus();
});
$("search").addEventListener("focus", () => setTimeout(prepareSearch), { once: true });
// Keys that were pressed during one search lead to one more, not to one each.
$("search").addEventListener("input", () => (nextSearch ??= requestAnimationFrame(searchTyped)));
$("finder").addEventListener("submit", (event) => {
  event.preventDefault();
  searchTyped();
  $("view").querySelector("#results a")?.focus();
});
arrive();
