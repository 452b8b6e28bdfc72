"""Jobs from annotations to tags and a vocabulary."""

from dataclasses import dataclass

from posvc.datasets.contents import Contents
from posvc.files import digest
from posvc.plan import layout
from posvc.plan.downloads import fetch_tagger, tagger_identity
from posvc.plan.jobs import Job, JobList
from posvc.settings.load import Study


@dataclass(frozen=True)
class TextJobs:
    corpus: Job
    tagged: Job
    vocabulary: Job


def plan_text(jobs: JobList, study: Study, contents: Contents) -> TextJobs:
    where, text = {"dataset": study.name}, study.settings.text
    corpus = jobs.add(
        "corpus",
        where,
        "posvc.datasets.corpus:write_corpus",
        {"path": layout.output("corpus", where)},
        incidental={"clips": contents.clips},
        content=digest(contents.clips, 24),
    )
    tagged = jobs.add(
        "tag",
        where,
        "posvc.text.tagging:tag_corpus",
        {"corpus": corpus.output, "output": layout.output("tag", where)},
        incidental={"tagger": text.tagger},
        content=tagger_identity(jobs, text.tagger),
        reads=[corpus, *fetch_tagger(jobs, text.tagger)],
    )
    vocabulary = jobs.add(
        "vocabulary",
        where,
        "posvc.text.vocabulary:build_vocabulary",
        {
            "corpus": corpus.output,
            "tagged": tagged.output,
            "min_count": text.min_count,
            "output": layout.output("vocabulary", where),
        },
        reads=[corpus, tagged],
    )
    return TextJobs(corpus, tagged, vocabulary)
