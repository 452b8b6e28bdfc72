"""`posvc caption`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from posvc.datasets.video_folder import list_videos
from posvc.datasets.videos import VIDEO_SUFFIXES
from posvc.errors import PosvcError
from posvc.inference.request import parse_request
from posvc.video.limits import BadVideo

if TYPE_CHECKING:
    from posvc.captioner import Caption

Edits = list[str] | None


def caption(
    videos: Annotated[
        list[Path],
        Argument(help="Videos, or folders of them. A folder of numbered frames is one video."),
    ],
    model: Annotated[list[Path], Option(help="A model folder. Repeat it for an ensemble.")],
    pos: Annotated[
        str | None,
        Option(help='Tags to follow: "NUM NOUN VERB VERB", or a prefix: "ADV VERB ...".'),
    ] = None,
    replace: Annotated[Edits, Option(help="Replace a predicted tag, from 1: 1=NUM.")] = None,
    insert: Annotated[Edits, Option(help="Insert a tag among the predicted ones: 2=ADJ.")] = None,
    strict: Annotated[
        bool, Option("--strict", help="Admit only words seen under each tag.")
    ] = False,
    diverse: Annotated[int | None, Option(help="So many captions, in different syntax.")] = None,
    explain: Annotated[Path | None, Option(help="Write per-word pictures to this page.")] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON lines: video, caption, pos.")
    ] = False,
    folder_fps: Annotated[
        float | None, Option(help="The rate of a folder of numbered frames; 25 without it.")
    ] = None,
    trust_code: Annotated[
        bool, Option("--trust-code", help="Let the model run its own backbone or family.")
    ] = False,
    allow_download: Annotated[
        bool,
        Option("--allow-download", help="Fetch the weights of a backbone that the model names."),
    ] = False,
) -> None:
    """Caption videos with a trained model, in the syntax asked for."""
    # Mistakes are named before the seconds that loading takes.
    parse_request(pos, replace or (), insert or (), strict, diverse)
    files = [file for path in videos for file in _video_files(path)]
    if explain and explain.suffix.lower() not in (".html", ".htm"):
        raise PosvcError(f"--explain writes a web page, not {explain}. Name one such as out.html.")

    from posvc.captioner import Captioner

    captioner = Captioner.load(*model, trust_code=trust_code, allow_download=allow_download)
    captions, failed = [], False
    for file in files:
        try:
            found = captioner.captions(
                file,
                pos,
                replace=replace or (),
                insert=insert or (),
                strict=strict,
                diverse=diverse,
                folder_fps=folder_fps,
            )
        except BadVideo as error:
            print(f"posvc: {error}", file=sys.stderr)
            failed = True
            continue
        print("\n".join(_line(each, as_json) for each in found), flush=True)
        captions += found if explain else []
    if explain and captions:
        captioner.explain(captions, explain)
    raise Exit(int(failed))


def _video_files(path: Path) -> list[Path]:
    if not path.is_dir():
        if not path.exists():
            raise PosvcError(f"There is no file or folder {path}. Check the path.")
        return [path]
    files = list_videos(path)
    if not files:
        suffixes = " ".join(sorted(VIDEO_SUFFIXES))
        raise PosvcError(f"{path} holds no videos ({suffixes}) and no numbered frames.")
    return files


def _line(found: "Caption", as_json: bool) -> str:
    if as_json:
        return json.dumps({"video": found.video, "caption": found.caption, "pos": found.pos})
    return f"{found.video}\t{found.caption}\t{found.pos}"
