// Turns the stored columns into linked objects. A number in a column names a row of another table, and -1 none.
const data = JSON.parse(document.getElementById("data").textContent);
const facts = data.facts;

/** A function of no arguments that does its work once, when it is first needed. */
function once(make) {
  let made;
  return () => (made ??= make());
}
const decoded = ({ values, codes }) => codes.map((code) => values[code]);
const byId = (items) => once(() => new Map(items.map((item) => [item.id, item])));

class Mention {
  constructor(article, ownId, start, end, cluster, confidence, type) {
    this.article = article;
    this.ownId = ownId;
    this.start = start;
    this.end = end;
    this.cluster = cluster;
    this.confidence = confidence;
    this.type = type;
    this.roles = null;
    /** `wordingOf` fills this in when it is first needed. */
    this.wording = null;
  }
  get id() {
    return `${this.article.id}:${this.ownId}`;
  }
  get text() {
    return this.article.text.slice(this.start, this.end);
  }
  get kind() {
    return this.cluster.kind;
  }
  /** What it refers to: its entity if it has one, else its cluster. */
  get referent() {
    return this.cluster.entity ?? this.cluster;
  }
}

/** A cluster or an entity. `size` and `documents` count in the whole run, and `mentions` are those in the page. */
class Group {
  constructor(stored, label, kind, size, documents) {
    this.stored = stored;
    this.label = label;
    this.kind = kind;
    this.size = size;
    this.documents = documents;
    this.mentions = [];
  }
  get id() {
    return typeof this.stored === "string" ? this.stored : this.prefix + mentions[this.stored].id;
  }
}
class Cluster extends Group {
  story;
  entity;
  event;
  weakest;
  get prefix() {
    return "";
  }
  get view() {
    return "cluster";
  }
}
class Entity extends Group {
  others;
  /** So many of its first `others` are forms of its name. */
  forms;
  named;
  knownId;
  main;
  type;
  get prefix() {
    return "entity:";
  }
  get view() {
    return "entity";
  }
}

const stories = data.topics.id.map((id, row) => {
  const { title, documents, first_date: first, last_date: last } = data.topics;
  return {
    view: "story",
    id,
    label: title[row] || `Topic ${id}`,
    documents: documents[row],
    first: first[row],
    last: last[row],
    articles: [],
  };
});

const articles = data.documents.id.map((id, row) => {
  const { title, date, source, text, meta, sentences, topic } = data.documents;
  const story = stories[topic[row]];
  const article = {
    view: "article",
    id,
    label: title[row] || id,
    date: date[row],
    publisher: source[row],
    text: text[row],
    meta: meta[row],
    bounds: sentences[row],
    story,
    mentions: [],
  };
  story?.articles.push(article);
  return article;
});

const entities = decoded(data.entities.type).map((type, row) => {
  const columns = data.entities;
  const entity = new Entity(
    columns.id[row],
    columns.name[row],
    "entity",
    columns.mentions[row],
    columns.documents[row],
  );
  entity.others = columns.others[row];
  entity.forms = columns.forms[row];
  entity.named = columns.named[row] === 1;
  entity.knownId = columns.known_id[row];
  entity.type = type;
  return entity;
});

const clusters = decoded(data.clusters.kind).map((kind, row) => {
  const columns = data.clusters;
  const cluster = new Cluster(columns.id[row], columns.label[row], kind, columns.mentions[row], columns.documents[row]);
  cluster.story = stories[columns.topic[row]];
  cluster.entity = columns.entity[row] < 0 ? undefined : entities[columns.entity[row]];
  return cluster;
});

function readMentions() {
  const { id, start, length, cluster, confidence, type } = data.mentions,
    all = [];
  const [ids, confidences, types] = [id, confidence, type].map(decoded);
  articles.forEach((article, row) => {
    for (let left = data.documents.mentions[row]; left > 0; left--) {
      const row = all.length;
      const mention = new Mention(
        article,
        ids[row],
        start[row],
        start[row] + length[row],
        clusters[cluster[row]],
        confidences[row],
        types[row],
      );
      all.push(mention);
      article.mentions.push(mention);
      mention.cluster.mentions.push(mention);
      mention.cluster.entity?.mentions.push(mention);
    }
  });
  decoded(data.roles.role).forEach((role, row) => {
    const mention = all[data.roles.mention[row]],
      from = mention.start + data.roles.shift[row];
    (mention.roles ??= []).push({ role, start: from, end: from + data.roles.length[row] });
  });
  return all;
}
const mentions = readMentions();
const mentionAt = (number) => (number < 0 ? undefined : mentions[number]);

function readEvents() {
  const columns = data.events,
    coded = ["status", "date", "date_source", "date_words", "first_reported", "place"];
  const [statuses, dates, sources, words, firsts, places] = coded.map((name) => decoded(columns[name]));
  const all = columns.cluster.map((number, row) => {
    const cluster = clusters[number],
      speech = columns.speech[row] === 1,
      dateMention = mentionAt(columns.date_mention[row]);
    return (cluster.event = {
      cluster,
      typical: mentions[columns.typical[row]],
      status: statuses[row],
      date: dates[row],
      fromText: sources[row] === "text",
      dateMention,
      dateWords: words[row] && { article: dateMention.article, start: words[row][0], end: words[row][1] },
      firstReported: firsts[row],
      place: places[row],
      speech,
      participants: [],
    });
  });
  const { event, entity, role, event_mention: told, entity_mention: own } = data.participants;
  decoded(role).forEach((role, row) => {
    const pair = [told[row], own[row]].map(mentionAt);
    all[event[row]].participants.push({
      entity: entities[entity[row]],
      role,
      evidence: pair.every(Boolean) ? pair : null,
    });
  });
  return all;
}
/** The most important come first. */
const events = readEvents();

/** These are the main events of the run, as `brief` chooses them. Each story has its own, and so do some entities. */
const mainEvents = data.briefs.run.map((row) => events[row]);
data.briefs.stories.forEach((rows, story) => (stories[story].main = rows.map((row) => events[row])));
for (const [entity, rows] of data.briefs.entities)
  entities[entity].main = rows.sort((a, b) => a - b).map((row) => events[row]);
const newsOf = (day) =>
  (data.briefs.days[day] ?? []).map(([row, shown]) => ({ ...events[row], typical: mentions[shown] }));

data.weakest.cluster.forEach((number, row) => {
  const { first, second, score } = data.weakest;
  clusters[number].weakest = {
    pair: [first[row], second[row]].sort((a, b) => a - b).map((each) => mentions[each]),
    score: score[row],
  };
});
const explained = new Map(data.explained);

const [storyIds, articleIds, entityIds, clusterIds] = [stories, articles, entities, clusters].map(byId);
const aliases = once(() => new Map(data.aliases.ids));
const joinedStories = new Map(data.aliases.topics);

const findStory = (id) => storyIds().get(id) ?? storyIds().get(joinedStories.get(id));
const findEntity = (id) => entityIds().get(id) ?? entityIds().get(aliases().get(id));
const findCluster = (id) => clusterIds().get(id) ?? clusterIds().get(aliases().get(id));
function findMention(id) {
  const colon = id.lastIndexOf(":"),
    ownId = id.slice(colon + 1);
  return articleIds()
    .get(id.slice(0, colon))
    ?.mentions.find((mention) => mention.ownId === ownId);
}
