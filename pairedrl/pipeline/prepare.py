"""The steps from documents to segments, which `resolve` and training have in common."""

from dataclasses import dataclass

from pairedrl.arguments.stage import is_labelled, label_arguments
from pairedrl.config import ArgumentSettings, TopicSettings
from pairedrl.documents.parts import Documents
from pairedrl.documents.sentences import split_documents
from pairedrl.mentions.folder import DetectorFolder
from pairedrl.mentions.reader.stage import ReaderUse, run_reader
from pairedrl.mentions.stage import detect_mentions
from pairedrl.pairs.segments import Cutting, Partitions, cut_segments
from pairedrl.storage import Location
from pairedrl.storage.executor import Executor
from pairedrl.topics.assign import assign_topics
from pairedrl.topics.choice import TopicChoice


@dataclass(frozen=True)
class Preparation:
    cutting: Cutting
    topics: TopicChoice
    predict: TopicSettings
    partitions: int
    detector: DetectorFolder | None = None
    arguments: ArgumentSettings | None = None
    arguments_later: bool = False
    """A labeller is left to the caller, who may first want to know what the job costs."""
    reader: ReaderUse | None = None

    def before_reading(self, documents: Documents, tables: Location, executor: Executor) -> Documents:
        documents = split_documents(documents, tables, executor)
        return detect_mentions(documents, self.detector, tables, executor) if self.detector else documents

    def find(self, documents: Documents, tables: Location, executor: Executor) -> Documents:
        """All that is found in each document by itself."""
        documents = self.before_reading(documents, tables, executor)
        if self.reader:
            documents = run_reader(documents, self.reader, tables, executor, searched=self.detector is not None)
        return documents if self.arguments_later else label_arguments(documents, self.arguments, tables, executor)

    def run(
        self, documents: Documents, tables: Location, work: Location, executor: Executor
    ) -> tuple[Documents, Partitions]:
        """What is found in the documents goes to `tables`, and the rest to `work`."""
        documents = self.find(documents, tables, executor)
        documents, topics = assign_topics(documents, self.topics, self.predict, work, executor)
        cut = cut_segments(
            documents,
            topics,
            self.cutting,
            self.partitions,
            work,
            executor,
            arguments_later=self.arguments_later and is_labelled(self.arguments),
            chained=self.reader is not None,
        )
        return documents, cut
