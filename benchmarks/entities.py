"""How whole and how pure a run's largest entities are, as far as their names show.

    python -m benchmarks.entities RUN

For the ten people and countries named in full most often, it gives the fraction of those mentions that lie in one
entity. It then lists the entities with two people's full names, and the wordings of the 20 largest, to be read.
"""

import argparse
from collections import Counter, defaultdict
from itertools import combinations

from pairedrl import Result
from pairedrl.clusters.entities.names import COUNTRY_KEYS, are_two_people, name_of, plain_type


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run")
    result = Result.open(parser.parse_args().run)
    named = {sort: defaultdict[str, Counter[str]](Counter) for sort in ("people", "countries")}
    wordings, people = defaultdict[str, Counter[str]](Counter), defaultdict(set)
    for row in (row for row in result.mentions.to_pylist() if row["entity_id"]):
        wordings[row["entity_id"]][row["text"]] += 1
        name = name_of(row["text"], plain_type(row["type"]))
        if name and name.sort == "person":
            named["people"][name.key][row["entity_id"]] += 1
            people[row["entity_id"]].add(name.key)
        elif name and name.key in COUNTRY_KEYS:
            named["countries"][name.key][row["entity_id"]] += 1
    for sort, own in named.items():
        most = sorted(own.items(), key=lambda each: -each[1].total())[:10]
        print(f"{sort}:", "; ".join(f"{key} {max(ids.values())} of {ids.total()}" for key, ids in most))
    mixed = [sorted(keys) for keys in people.values() if any(are_two_people(*two) for two in combinations(keys, 2))]
    print(f"entities with two people's full names: {len(mixed)}", *mixed)
    for row in result.entities.sort_by([("mentions", "descending")]).slice(0, 20).to_pylist():
        listed = ", ".join(f"{text} {count}" for text, count in wordings[row["entity_id"]].most_common())
        print(f"\n{row['name']} ({row['mentions']} mentions in {row['topics']} topics): {listed}")


if __name__ == "__main__":
    main()
