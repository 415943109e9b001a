"""Prints a seeded sample of the rows in the default timelines of a run's best-known people, to be read and judged."""

import argparse
import random
from datetime import date

from pairedrl import Result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--people", type=int, default=8, help="those in the most documents")
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    result = Result.open(options.run)
    people = [each for each in result.entities.to_pylist() if each["type"] == "person" and each["is_named"]]
    people.sort(key=lambda each: -each["documents"])
    timelines = (result.find(each["entity_id"])[0] for each in people[: options.people])
    rows = [(each["name"], event) for each in timelines for event in each["events"] if event["in_timeline"]]
    print(f"{len(rows)} rows, of which {sum(bool(event['date']) for _, event in rows)} have a date")
    chosen = random.Random(options.seed).sample(rows, min(options.count, len(rows)))
    for number, (name, event) in enumerate(sorted(chosen, key=lambda row: row[0]), 1):
        reported = event["first_reported"] or ""
        weekday = f"{date.fromisoformat(reported):%a} " if len(reported) == len("2024-03-05") else ""
        print(f"{number}. {name}, {event['role']} of {event['label']!r} ({event['status']}): {event['date']}")
        print(f"    {event['cluster_id']}, first reported {weekday}{reported}: {event['sentence']}")


if __name__ == "__main__":
    main()
