// Dates are ISO text, as exact as is known: 2005, 2005-03 or 2005-03-17.
const MONTHS = "January February March April May June July August September October November December".split(" ");

const isDay = (date) => /^\d{4}-\d\d-\d\d$/.test(date);

function daysAfter(day, count) {
  const moment = new Date(Date.parse(day) + count * 86_400_000);
  return moment.toJSON()?.slice(0, 10);
}

function spelt(date) {
  if (!date) return null;
  const [year, month, day] = date.split("-").map(Number);
  return [day, MONTHS[month - 1], year].filter(Boolean).join(" ");
}

function period(first, last) {
  if (!first || !last || first === last) return spelt(first ?? last);
  const from = spelt(first).split(" "),
    to = spelt(last).split(" ");
  while (first.length === last.length && from.at(-1) === to[from.length - 1]) from.pop();
  return `${from.join(" ")} – ${to.join(" ")}`;
}

/** A copy in order of date, with the undated last. Items of one date keep their order. */
function inOrderOfDate(items, dateOf = (item) => item.date, newestFirst = false) {
  return [...items].sort((one, other) => {
    const a = dateOf(one),
      b = dateOf(other);
    if (a === b) return 0;
    return !a ? 1 : !b ? -1 : a < b === newestFirst ? 1 : -1;
  });
}
