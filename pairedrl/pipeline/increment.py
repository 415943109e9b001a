"""Orders the stages that take a run and some documents to the next run.

`resolve` calls `next_run` on an empty run, and `add` on a stored one. `match` stops before anything is stored, the dry
run stops earlier or takes a sample, and an upgrade brings its clusters along.
"""

from typing import Literal

from pairedrl.documents.parts import Documents
from pairedrl.pipeline import steps
from pairedrl.pipeline.job import Job, Outcome
from pairedrl.pipeline.recording import recorded


def next_run(job: Job, documents: Documents, until: Literal["topics", "pairs", "entities", "run"] = "run") -> Outcome:
    """Runs the three passes over the data, up to the step `until`. The caller commits the run."""
    done = Outcome()

    # By document.
    done.boilerplate = steps.search_boilerplate(job, documents)
    done.prepared = steps.prepare(job, documents, done.boilerplate)
    done.documents = documents = steps.read(job, done.prepared.documents)

    # By topic.
    done.index, partitioning = steps.index_and_partitioning(job, documents)
    done.topics = steps.find_topics(job, documents, done.index, partitioning)
    if until == "topics":
        return done
    done.new = steps.shuffle(job, documents, done.topics, done.index, partitioning)
    context = steps.add_context(job, done.new, done.topics)
    done.choice = steps.choose(job, context)
    if until == "pairs":
        return done
    done.scored = steps.score(job, done.choice)
    clustered = steps.cluster(job, done.new, context, done.scored, partitioning)

    # By name, and back.
    done.linked = steps.link_entities(job, clustered)
    if until == "entities":
        return done
    done.stored = steps.store(job, recorded(job, done), done.new, done.linked, partitioning)
    return done
