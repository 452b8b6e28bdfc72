"""What `keep: auto` chooses, and what `posvc doctor` says before anything is fetched."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from posvc.checks.doctor import examine
from posvc.errors import PosvcError
from posvc.extraction.keeping import Demand, choose_keep
from posvc.settings.load import load_config, load_studies
from posvc.store.keep import most_kept, record_keep

GB = 10**9


@pytest.fixture(autouse=True)
def free(tmp_path, monkeypatch):
    """Sets the gigabytes that are free."""
    monkeypatch.chdir(tmp_path)
    return lambda size: monkeypatch.setattr(
        shutil, "disk_usage", lambda _: SimpleNamespace(free=size * GB)
    )


@pytest.fixture(scope="module")
def demand():
    (study,) = load_studies(load_config({"dataset": "msvd", "experiments": "gfn"}))
    recipe = study.recipes[1]

    def make(frames, flow, features, name="mine", setting="auto"):
        sizes = {recipe.frames: frames * GB, recipe.flow: flow * GB, recipe: features * GB}
        return Demand(Path("results", name), setting, sizes)

    return make


@pytest.mark.parametrize(
    ("size", "keep", "said"),
    [
        (1000, "all", ""),
        (999, "flow", "mine will not keep its frames (700GB), which would fill over 80%"),
        (125, "flow", "frames (700GB),"),
        (124, "features", "frames (700GB) or flow (90.0GB),"),
        (1, "features", "The results are the same."),
    ],
)
def test_all_that_fits_is_kept_and_the_rest_is_named(free, demand, size, keep, said):
    free(size)
    (choice,) = choose_keep([demand(700, 90, 10)])
    assert choice.keep == keep
    assert said in choice.notice and bool(choice.notice) == bool(said)
    assert not Path("results").exists()


def test_a_users_own_setting_stands(free, demand):
    free(1)
    record_keep(Path("results/mine"), "features")
    (choice,) = choose_keep([demand(700, 90, 10, setting="all")])
    assert (choice.keep, choice.notice) == ("all", "")
    assert most_kept(Path("results/mine"), "all") == "all"


@pytest.mark.parametrize(
    ("others", "kept"), [((700, 90, 10), ["all", "flow"]), ((0, 0, 300), ["flow", "all"])]
)
def test_datasets_share_the_disk_and_all_their_features_come_first(free, demand, others, kept):
    free(1100)
    choices = choose_keep([demand(700, 90, 10), demand(*others, name="other")])
    assert [choice.keep for choice in choices] == kept


def test_a_recorded_choice_holds_until_it_no_longer_fits(free, demand):
    record_keep(Path("results/mine"), "flow")
    free(10_000)
    (choice,) = choose_keep([demand(700, 90, 10)])
    assert choice.keep == most_kept(Path("results/mine"), "auto") == "flow"
    assert "To choose again, delete results/mine/keep.json" in choice.notice
    free(11)
    assert choose_keep([demand(700, 0, 10)])[0].keep == "flow"  # Its flow is stored.
    assert choose_keep([demand(700, 90, 10)])[0].keep == "features"


def test_where_earlier_frames_leave_no_room_for_features_the_cure_is_named(free):
    Path("results/msvd/frames/other").mkdir(parents=True)
    Path("results/msvd/frames/other/shard.h5").touch()
    record_keep(Path("results/msvd"), "all")
    free(3)
    disk = doctor("msvd")["disk"]
    assert disk.blocks and "Either delete results/msvd/frames, which" in disk.text


@pytest.mark.parametrize("content", ["", '{"format": "posvc-keep", "version": 1, "keep": 3}'])
def test_a_damaged_record_is_named(content):
    Path("keep.json").write_text(content)
    with pytest.raises(PosvcError, match=r"keep\.json\. Delete it"):
        most_kept(Path(), "auto")


def doctor(dataset):
    config = load_config({"dataset": dataset})
    *_, (_, findings) = examine(config, with_datasets=True)
    return {finding.subject: finding for finding in findings}


@pytest.mark.parametrize(
    ("dataset", "download", "disk"),
    [
        ("msvd", "1.70GB", "62.8GB"),
        ("msrvtt", "6.55GB", "777GB"),
        ("activitynet", "only the captions", "107GB"),
    ],
)
def test_doctor_gives_time_and_disk_before_anything_is_fetched(free, dataset, download, disk):
    free(2000)
    found = doctor(dataset)
    assert found["data"].blocks and f"posvc fetch {dataset}" in found["data"].text
    assert f"downloads {download}" in found["download"].text
    assert "GPU-hours" in found["time"].text and "Not counted" not in found["time"].text
    assert found["disk"].ok and f"needs about {disk}" in found["disk"].text
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(("size", "left", "fits"), [(100, 93.4, True), (42, 35.4, False)])
def test_doctor_counts_the_download_and_says_what_is_not_kept(free, size, left, fits):
    free(size)
    disk = doctor("msrvtt")["disk"]
    assert (disk.ok, disk.blocks) == (fits, not fits)
    assert f"{left}GB is free after the download." in disk.text
    assert "will not keep its frames" in disk.text
