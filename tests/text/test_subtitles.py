"""FFmpeg's own readers are the reference."""

import re
import unicodedata

import av
import pytest

from posvc.text.subtitles import Cue, to_srt, to_vtt

CUES = [
    Cue(0, 1.2345, "a café & a 猫"),
    Cue(1.2345, 59.9996, "<i>no</i> markup <font color=red> &amp; <00:00:02.000>"),
    Cue(59.9996, 61, r"{\an8} a {comment} \N b"),
    Cue(61, 62, "one\n\n9\n00:00:01,000 --> 00:00:02,000\nline"),
    Cue(3599.5, 7322.25, "NOTE the end"),
]


def shown(ass):
    """What a player shows of FFmpeg's ASS event: overrides are hidden, and escapes undone."""
    text = ass.decode().split(",", 8)[-1]
    text = re.sub(r"(?<!\\)\{.*?\}", "", text).replace(r"\N", "\n")
    text = text.replace(r"\{", "{").replace("\N{WORD JOINER}", "")
    return unicodedata.normalize("NFKC", text)


@pytest.mark.parametrize(("suffix", "write"), [("srt", to_srt), ("vtt", to_vtt)])
def test_ffmpeg_reads_the_times_and_the_text(tmp_path, suffix, write):
    path = tmp_path / f"captions.{suffix}"
    path.write_text("".join(write(CUES)), encoding="utf-8")
    with av.open(str(path)) as file:
        packets = [packet for packet in file.demux() if packet.size]
        for packet, cue in zip(packets, CUES, strict=True):
            times = [
                float(packet.time_base * t) for t in (packet.pts, packet.pts + packet.duration)
            ]
            assert times == pytest.approx(cue[:2], abs=0.00051)
            (subtitle,) = packet.decode()
            assert shown(subtitle.ass) == " ".join(cue.text.split())
