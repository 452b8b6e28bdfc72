import json
import shutil
from collections import Counter

import pytest

from posvc.datasets.corpus import read_corpus, write_corpus
from posvc.datasets.read import read_clips, video_aliases
from posvc.datasets.references import read_references
from posvc.datasets.splits import split_sizes
from posvc.datasets.videos import find_videos, only_present
from posvc.errors import PosvcError
from posvc.settings.source import SourceSettings


def read(kind, path):
    return read_clips(SourceSettings(kind, captions=path))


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


@pytest.mark.parametrize("companions", ["youtube_mapping.txt", "*_list.txt"])
def test_msvd_csv_has_the_same_clips(msvd, tmp_path, companions):
    for file in (msvd / "video_corpus.csv", *msvd.glob(companions)):
        (tmp_path / file.name).symlink_to(file)
    clips, _ = read("msvd", tmp_path)
    assert [(c.id, c.split) for c in clips] == [(c.id, c.split) for c in read("msvd", msvd)[0]]
    captions = [caption for clip in clips for caption in clip.captions]
    assert len(captions) == 80_839
    assert not any("\r" in caption or "\n" in caption for caption in captions)


def test_msvd_without_the_mapping_goes_by_number(msvd, tmp_path):
    for file in msvd.glob("sents_*"):
        shutil.copy(file, tmp_path)
    assert {clip.id for clip in read("msvd", tmp_path)[0]} == {f"vid{n}" for n in range(1, 1971)}


def test_msvd_videos_go_by_either_name(data, msvd, tmp_path):
    source = SourceSettings("msvd", captions=msvd)
    clips, _ = read_clips(source)
    ids, aliases = [clip.video for clip in clips], video_aliases(source)
    kept, note = only_present(clips, find_videos(data / "msvd/videos", ids, aliases))
    assert sizes(kept) == [53, 6, 31]
    assert "53 of 1,200 train, 6 of 100 val, 31 of 670 test" in note
    (tmp_path / "vid1.avi").touch()
    assert find_videos(tmp_path, ids, aliases) == {"-4wsuPCjDBc_5_15": tmp_path / "vid1.avi"}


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
    with pytest.raises(PosvcError, match=f"Get {wanted}.* in .*annotations"):
        read(kind, tmp_path / "annotations")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"videos": [', "not valid JSON"),
        ("[]", "not an MSR-VTT annotation file"),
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
    coco.write_text('{"images": []}')
    with pytest.raises(PosvcError, match="not a COCO captions file"):
        read_references(coco)
