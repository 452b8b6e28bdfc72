import json
import shutil
from collections import Counter

import pytest

from posvc.datasets.annotations import split_sizes
from posvc.datasets.contents import read_annotations
from posvc.datasets.corpus import read_corpus, write_corpus
from posvc.datasets.references import read_references
from posvc.errors import PosvcError
from posvc.settings.corpus import SourceSettings
from tests.datasets.helpers import contents, touch


def read(kind, path):
    annotations = read_annotations(SourceSettings(kind, captions=path))
    return annotations.clips, annotations.notes


def sizes(clips):
    return list(split_sizes(clips).values())


def caption_counts(clips):
    return Counter(clip.split for clip in clips for _ in clip.captions)


@pytest.fixture(scope="module")
def msvd(data):
    return data / "msvd/annotations"


def test_msvd_sentences(msvd):
    clips, notes = read("msvd", msvd)
    assert (sizes(clips), notes) == ([1200, 100, 670], [])
    assert caption_counts(clips) == {"train": 48_774, "val": 4_290, "test": 27_763}
    for split in ("train", "val", "test"):
        listed = (msvd / f"{split}_list.txt").read_text().split()
        assert [clip.id for clip in clips if clip.split == split] == sorted(listed)


@pytest.mark.parametrize("companions", ["youtube_mapping.txt", "*_list.txt", "nothing"])
def test_msvd_csv_has_the_same_clips(msvd, tmp_path, companions):
    for file in (msvd / "video_corpus.csv", *msvd.glob(companions)):
        (tmp_path / file.name).symlink_to(file)
    clips, notes = read("msvd", tmp_path)
    assert notes == ["Dropped clips that belong to no split: 119."]
    assert [(c.id, c.split) for c in clips] == [(c.id, c.split) for c in read("msvd", msvd)[0]]
    captions = [caption for clip in clips for caption in clip.captions]
    assert len(captions) == 80_839
    assert not any("\r" in caption or "\n" in caption for caption in captions)


def test_msvd_without_the_mapping_goes_by_number_and_finds_the_whole_archive(msvd, tmp_path):
    for file in msvd.glob("sents_*"):
        shutil.copy(file, tmp_path)
    names = dict(line.split()[::-1] for line in (msvd / "youtube_mapping.txt").open())
    touch(tmp_path, *(f"YouTubeClips/{name}.avi" for name in names.values()))
    found = contents(format="msvd", captions=tmp_path, videos=tmp_path)
    assert {video.id: video.path.stem for video in found.videos} == names


def test_msvd_descriptions_of_all_clips_know_their_numbers(msvd, tmp_path):
    numbers = dict(map(str.split, (msvd / "youtube_mapping.txt").open()))
    (tmp_path / "all.txt").write_text("".join(f"{name} a dog\n" for name in numbers))
    touch(tmp_path, "vid1301.avi")
    found = contents(format="msvd", captions=tmp_path / "all.txt", videos=tmp_path)
    assert sizes(found.clips) == [1200, 100, 670]
    assert [video.id for video in found.videos if video.path] == ["eyhzdC936uk_15_27"]
    references = read_references(tmp_path / "all.txt")
    assert {references.resolve(vid): vid for vid in numbers.values()} == numbers


def test_msvd_videos_go_by_either_name(data, msvd, tmp_path):
    found = contents(format="msvd", captions=msvd, videos=data / "msvd/videos", only_present=True)
    assert sizes(found.clips) == [53, 6, 31]
    assert "53 of 1,200 train, 6 of 100 val, 31 of 670 test" in found.notes[0]
    assert found.seconds == pytest.approx(819, rel=0.02)  # as decoded
    touch(tmp_path, "vid1.avi")
    videos = contents(format="msvd", captions=msvd, videos=tmp_path).videos
    assert {v.id: v.path for v in videos if v.path} == {"-4wsuPCjDBc_5_15": tmp_path / "vid1.avi"}


def test_msrvtt(data):
    clips, _ = read("msrvtt", data / "annotations/msrvtt")
    assert sizes(clips) == [6_513, 497, 2_990]
    assert caption_counts(clips).total() == 200_000
    assert {(clip.start, clip.end) for clip in clips} == {(None, None)}


@pytest.mark.parametrize("name", ["", "videodatainfo.json"])
def test_msrvtt_in_one_file(data, name):
    clips, _ = read("msrvtt", data / "msrvtt-900" / name)
    assert (sizes(clips), caption_counts(clips).total()) == ([650, 100, 150], 18_000)


def test_activitynet(data, tmp_path):
    folder = data / "annotations/activitynet"
    clips, notes = read("activitynet", folder)
    train, val, test = sizes(clips)
    assert (train + val, test) == (37_421 - 4, 17_505)
    assert notes == ["Dropped segments that end no later than they start: 4."]
    videos = Counter(split for _, split in {(clip.video, clip.split) for clip in clips})
    assert videos.total() == len({clip.video for clip in clips})
    assert videos["val"] / (videos["train"] + videos["val"]) == pytest.approx(0.05, abs=0.007)
    published = json.loads((folder / "val_1.json").read_text())
    assert all(c.end <= published[c.video]["duration"] for c in clips if c.split == "test")
    assert not any(clip.captions[0].startswith(" ") for clip in clips)
    assert len(read_references(folder / "val_2.json").captions) == 17_031
    write_corpus(tmp_path / "corpus.json", clips)
    assert read_corpus(tmp_path / "corpus.json") == clips


@pytest.mark.parametrize(
    ("kind", "wanted"),
    [
        ("msvd", "sents_train_lc_nopunc.txt.*video_corpus.csv"),
        ("msrvtt", "train_val_videodatainfo.json, test_videodatainfo.json"),
        ("activitynet", "train.json, val_1.json"),
    ],
)
def test_missing_files_say_what_to_get_and_where_to_put_it(tmp_path, kind, wanted):
    with pytest.raises(PosvcError, match=f"posvc fetch {kind}.* in .*annotations:.*{wanted}"):
        read(kind, tmp_path / "annotations")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"videos": [', "not valid JSON"),
        ("[1]", "its entries have no ids"),
        ('{"videos": []}', "no 'sentences'"),
        ('{"videos": [], "sentences": []}', "holds no captions"),
    ],
)
def test_damaged_annotations_are_named(tmp_path, text, message):
    (tmp_path / "videodatainfo.json").write_text(text)
    with pytest.raises(PosvcError, match=message):
        read("msrvtt", tmp_path)


@pytest.mark.parametrize(
    ("path", "names", "clip"),
    [
        ("annotations/msrvtt", ["7010", "video7010", "video7010.mp4"], "video7010"),
        ("msvd/annotations", ["1301", "vid1301", "eyhzdC936uk_15_27"], "eyhzdC936uk_15_27"),
        ("msvd/annotations/sents_test_lc_nopunc.txt", ["1301", "eyhzdC936uk_15_27"], "vid1301"),
    ],
)
def test_references_know_a_clips_other_names(data, path, names, clip):
    references = read_references(data / path)
    assert {references.resolve(name) for name in names} == {clip}
    assert len(references.captions[clip]) >= 20


def test_references_from_coco_or_a_table(tmp_path):
    coco, table = tmp_path / "coco.json", tmp_path / "table.csv"
    coco.write_text(json.dumps({"annotations": [{"image_id": 7, "caption": c} for c in "ab"]}))
    table.write_text("video,caption\n7.mp4,a\n7.mp4,b\n")
    for path in (coco, table):
        references = read_references(path)
        assert list(references.captions[references.resolve("video7")]) == ["a", "b"]


def test_msrvtt_is_split_by_number_at_the_official_bounds(tmp_path):
    numbers = [0, 6512, 6513, 7009, 7010, 9999]
    entries = [{"image_id": number, "caption": "a dog"} for number in numbers]
    (tmp_path / "mine.json").write_text(json.dumps({"annotations": entries}))
    clips, _ = read("msrvtt", tmp_path / "mine.json")
    splits = ["train", "train", "val", "val", "test", "test"]
    assert [(c.id, c.split) for c in clips] == [
        (f"video{number}", split) for number, split in zip(numbers, splits, strict=True)
    ]


@pytest.mark.parametrize("kind", ["msvd", "msrvtt"])
def test_clips_of_another_dataset_get_no_standard_split(tmp_path, kind):
    (tmp_path / "mine.json").write_text('{"holiday": ["a dog"]}')
    with pytest.raises(PosvcError, match=r"'holiday'.*format: table"):
        read(kind, tmp_path / "mine.json")


def test_a_huge_caption_in_published_annotations_is_told_its_length(tmp_path):
    (tmp_path / "mine.json").write_text(json.dumps({"video1": "x" * 10**6}))
    with pytest.raises(PosvcError, match="'video1' has 1,000,000 characters"):
        read("msrvtt", tmp_path / "mine.json")
