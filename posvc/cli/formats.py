"""How `posvc caption` prints one video's captions."""

import json
from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING

from typer import echo

from posvc.errors import printable
from posvc.inference.options import Options
from posvc.text.readable import as_sentence
from posvc.text.subtitles import Cue, to_srt, to_vtt

if TYPE_CHECKING:
    from posvc.inference.captioner import Caption


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SRT = "srt"
    VTT = "vtt"

    @property
    def is_subtitles(self) -> bool:
        return self in (Format.SRT, Format.VTT)


def print_captions(captions: Iterable["Caption"], form: Format, options: Options) -> None:
    """Each is printed as it comes."""
    if form.is_subtitles:
        cues = (Cue(each.start or 0, each.end or 0, as_sentence(each.caption)) for each in captions)
        for piece in to_srt(cues) if form == Format.SRT else to_vtt(cues):
            echo(piece.encode(), nl=False)  # UTF-8, whatever the locale
        return
    for rank, each in enumerate(captions, 1):
        line: dict[str, object] = {"video": each.video, "caption": each.caption, "pos": each.pos}
        if form == Format.JSON or options.n_best:
            line["score"] = round(each.score, 4)
        if each.start is not None and each.end is not None:
            line |= {"start": round(each.start, 3), "end": round(each.end, 3)}
        if form == Format.JSON:
            print(json.dumps(line | {"rank": rank} if options.several else line), flush=True)
        else:
            print(*(printable(str(value)) for value in line.values()), sep="\t", flush=True)
