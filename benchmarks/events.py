"""Prints a seeded sample of a run's events that have a date from the text, to be read against their articles.

python -m benchmarks.events RUN [--half 0|1] [--seed N] [--count N] [--top]
"""

import argparse
import random
from collections import defaultdict
from datetime import date

from pairedrl.clusters.tables import EVENT_RANK
from pairedrl.runs.run import Run
from pairedrl.storage.tables import rows_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--half", type=int, choices=(0, 1), help="Only events told in every second document.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--top", action="store_true", help="The highest ranked, in place of a sample.")
    options = parser.parse_args()

    run = Run.open(options.run)
    texts = {document.id: " ".join(document.text.split()) for document in run.documents()}
    places = {doc_id: place for place, doc_id in enumerate(texts)}
    names, written = dict(rows_of(run.entities(), "entity_id", "name")), dict(rows_of(run.headings(), "doc_id", "date"))
    documents = defaultdict(list)
    for cluster, doc_id in rows_of(run.clusters(), "cluster_id", "doc_id"):
        documents[cluster].append(doc_id)

    events = []
    for event in run.events().sort_by(EVENT_RANK).to_pylist():
        if event["date_source"] == "text":
            doc_id = next(
                each for each in documents[event["cluster_id"]] if event["description"].strip("… ") in texts[each]
            )
            if options.half in (None, places[doc_id] % 2):
                events.append((event, doc_id))
    print(f"{len(events)} events have a date from the text, {sum(not e['participants'] for e, _ in events)} nobody")
    chosen = events[: options.count] if options.top else random.Random(options.seed).sample(events, options.count)
    for number, (event, doc_id) in enumerate(chosen, 1):
        day = written[doc_id] and len(written[doc_id]) == 10 and date.fromisoformat(written[doc_id]).strftime("%a")
        who = " | ".join(names[each] for each in event["participants"][:3])
        print(f"{number}. {event['label']} ({event['mentions']}): {event['date']}; {who or 'nobody'}")
        print(f"    {doc_id}, {day} {written[doc_id]}: {event['description']}")


if __name__ == "__main__":
    main()
