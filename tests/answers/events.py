"""Events made by hand, as tables and in runs, so that no test of their choice depends on a model's judgement."""

import pyarrow as pa

from pairedrl.clusters.tables import STORED_EVENTS
from pairedrl.runs.run import Run


def event(label, description, importance=0.8, /, **columns):
    return (
        dict.fromkeys(STORED_EVENTS.names)
        | {
            "cluster_id": f"{label}: {description}",
            "label": label,
            "description": description,
            "importance": importance,
            "wordings": [label],
            "participants": [],
            "is_speech": False,
            "topic_id": "t",
            "documents": 1,
            "mentions": 1,
            "status": "happened",
            "date_source": "text" if columns.get("date") else None,
        }
        | columns
    )


def table_of_events(*events):
    return pa.Table.from_pylist(list(events), STORED_EVENTS)


def judge(folder, **by_label):
    """Writes these columns over those of the run's events with each label."""
    for part in Run.open(folder).parts("events"):
        rows = part.read_table().to_pylist()
        part.write_table(table_of_events(*(row | by_label.get(row["label"], {}) for row in rows)))
    return folder
