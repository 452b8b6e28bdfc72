"""A finished run of placeholders, for tests of what Snakemake would do next."""

from tests.workflow.project import Project, copy_checkout, own_dataset, write_table

VIDEOS = [f"v{number}" for number in range(8)]


def pretended(folder, **settings):
    config = own_dataset(shards=2, splits=["test"], **settings)
    project = Project(folder / "work", config, copy_checkout(folder))
    (project.folder / "clips").mkdir()
    for video in VIDEOS:
        (project.folder / "clips" / f"{video}.mp4").write_text(video)
    write_table(project.folder / "captions.csv", VIDEOS)
    project.pretend()
    return project
