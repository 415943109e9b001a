"""Reads a page's columns back into rows, as its script does."""

import json
import re
from collections import defaultdict


def data_of(file):
    [data] = re.findall(r'<script id="data" type="application/json">(.*?)</script>', file.read_text(encoding="utf-8"))
    return json.loads(data)


def rows(columns):
    plain = [
        [each["values"][code] for code in each["codes"]] if isinstance(each, dict) else each
        for each in columns.values()
    ]
    return [dict(zip(columns, row, strict=True)) for row in zip(*plain, strict=True)]


def sliced(text, start, length):
    return text.encode("utf-16-le")[2 * start : 2 * (start + length)].decode("utf-16-le")


def mentions_in(data):
    owners = [document for document in rows(data["documents"]) for _ in range(document["mentions"])]
    mentions = rows(data["mentions"])
    for mention, document in zip(mentions, owners, strict=True):
        text = sliced(document["text"], mention["start"], mention["length"])
        mention |= {"doc": document["id"], "name": f"{document['id']}:{mention['id']}", "text": text, "arguments": {}}
    for role in rows(data["roles"]):
        mention, text = mentions[role["mention"]], owners[role["mention"]]["text"]
        mention["arguments"][role["role"]] = sliced(text, mention["start"] + role["shift"], role["length"])
    return mentions


def clusters_in(data):
    """By id, in the page's order. Each has its `members`, and its `weakest` link or None."""
    mentions, members, explained = mentions_in(data), defaultdict(list), dict(data["explained"])
    for mention in mentions:
        members[mention["cluster"]].append(mention)
    links, clusters = {link["cluster"]: link for link in rows(data["weakest"])}, {}
    for number, cluster in enumerate(rows(data["clusters"])):
        id = cluster["id"] if isinstance(cluster["id"], str) else mentions[cluster["id"]]["name"]
        if link := links.get(number):
            pair = [mentions[each] for each in sorted([link["first"], link["second"]]) if each >= 0]
            link = {"pair": pair, "score": link["score"], "roles": explained.get(id, [])}
        clusters[id] = cluster | {"id": id, "members": members[number], "weakest": link}
    return clusters
