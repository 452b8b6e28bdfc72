"""Plan every job of the selected datasets."""

from dataclasses import dataclass

from posvc.datasets.contents import Contents, read_contents, require_videos
from posvc.errors import PosvcError
from posvc.plan import layout
from posvc.plan.code import CodeFingerprints
from posvc.plan.evaluation_jobs import EvaluationJobs
from posvc.plan.jobs import Job, JobList
from posvc.plan.memo import FileMemo
from posvc.plan.model_jobs import ModelJobs
from posvc.plan.report_jobs import ReportJobs, planned_run
from posvc.plan.text_jobs import plan_text
from posvc.plan.video_jobs import VideoJobs
from posvc.report.inputs import Run
from posvc.settings.config import Config
from posvc.settings.load import Study, load_studies


@dataclass(frozen=True)
class PlannedStudy:
    study: Study
    contents: Contents
    captioned: list[Run]  # on the tables' split


@dataclass(frozen=True)
class Plan:
    studies: list[PlannedStudy]
    jobs: list[Job]
    fingerprints: dict[str, str]
    use_gpu: bool


def build_plan(config: Config) -> Plan:
    studies = load_studies(config)
    contents = _read_all(studies)
    files = FileMemo(layout.FILE_MEMO)
    code = CodeFingerprints(files, layout.CODE_RECORD, config.track_code)
    jobs = JobList(files, code)
    try:
        planned = [_plan_study(jobs, study, contents[study.name]) for study in studies]
    finally:
        files.save()
    return Plan(planned, jobs.all, code.used, config.use_gpu)


def _read_all(studies: list[Study]) -> dict[str, Contents]:
    """Read every dataset before giving up, so that one message names all that is missing."""
    contents, problems = {}, []
    for study in studies:
        try:
            contents[study.name] = read_contents(study.name, study.settings, study.recipes)
            if any(recipe.frames for recipe in study.recipes) and contents[study.name].missing:
                from posvc.video.probe import video_problem

                require_videos(study.name, study.settings, contents[study.name], video_problem)
        except PosvcError as error:
            problems.append(str(error))
    if problems:
        raise PosvcError("\n\n".join(problems))
    return contents


def _plan_study(jobs: JobList, study: Study, contents: Contents) -> PlannedStudy:
    videos = VideoJobs(jobs, study, contents)
    text = plan_text(jobs, study, contents)
    training = ModelJobs(jobs, study, videos, text)
    models = [
        training.model(experiment, seed)
        for experiment in study.experiments.values()
        for seed in range(study.settings.seeds)
    ]
    evaluate = EvaluationJobs(jobs, study, text)
    reports = ReportJobs(jobs, study, contents, evaluate, models)
    tables = [reports.table(name, table) for name, table in study.tables.items()]
    reports.report(tables, videos.rendering)
    split = study.settings.table_split
    captioned = [planned_run(m, split, captions=evaluate.captions(m, split)).run for m in models]
    return PlannedStudy(study, contents, captioned)
