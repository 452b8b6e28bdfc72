"""`posvc caption`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from posvc.cli.consent import AllowDownload, TrustCode
from posvc.cli.formats import Format, print_captions
from posvc.datasets.video_folder import list_videos
from posvc.datasets.videos import VIDEO_SUFFIXES
from posvc.errors import PosvcError, Unreadable, printable
from posvc.files import expand_home
from posvc.inference.options import LONGEST_SPAN, Options, check_timed, parse_options
from posvc.inference.request import UNASKED
from posvc.machine.memory import made_to_last
from posvc.video.limits import BadVideo
from posvc.video.spans import check_span

if TYPE_CHECKING:
    from posvc.inference.captioner import Asked
    from posvc.settings.experiments import Experiment

Texts = list[str] | None

FILES_PER_BATCH = 16


def caption(
    videos: Annotated[
        list[Path],
        Argument(help="Videos, or folders of them. A folder of numbered frames is one video."),
    ],
    model: Annotated[
        Texts,
        Option(
            help="A model folder; repeat it for an ensemble. Or an image-text-to-text checkpoint, "
            "by its folder or its name on the Hugging Face hub. Without it, a small one of those."
        ),
    ] = None,
    frames: Annotated[int | None, Option(help="So many frames for a checkpoint to see.")] = None,
    prompt: Annotated[str | None, Option(help="What a checkpoint is asked.")] = None,
    pos: Annotated[
        str | None,
        Option(help='Tags to follow: "NUM NOUN VERB VERB", or a prefix: "ADV VERB ...".'),
    ] = None,
    replace: Annotated[Texts, Option(help="Replace a predicted tag, from 1: 1=NUM.")] = None,
    insert: Annotated[Texts, Option(help="Insert a tag among the predicted ones: 2=ADJ.")] = None,
    strict: Annotated[
        bool, Option("--strict", help="Admit only words seen under each tag.")
    ] = False,
    diverse: Annotated[int | None, Option(help="So many captions, in different syntax.")] = None,
    include: Annotated[Texts, Option(help="A word or phrase that must appear. Repeat it.")] = None,
    n_best: Annotated[int | None, Option(help="So many captions, the likeliest first.")] = None,
    beam: Annotated[int | None, Option(help="The beam's width, in place of the model's.")] = None,
    timed: Annotated[bool, Option("--timed", help="Caption each shot of a long video.")] = False,
    longest: Annotated[
        float | None,
        Option(help=f"With --timed, split shots of more seconds; {LONGEST_SPAN:g} without it."),
    ] = None,
    start: Annotated[float | None, Option(help="Caption only from this second on.")] = None,
    end: Annotated[float | None, Option(help="Caption only up to this second.")] = None,
    chosen_format: Annotated[
        Format | None,
        Option("--format", case_sensitive=False, help="srt and vtt imply --timed."),
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON lines: video, caption, pos, score.")
    ] = False,
    explain: Annotated[Path | None, Option(help="Write per-word pictures to this page.")] = None,
    folder_fps: Annotated[
        float | None, Option(help="The rate of a folder of numbered frames; 25 without it.")
    ] = None,
    trust_code: TrustCode = False,
    allow_download: AllowDownload = False,
) -> None:
    """Caption videos with a model, whole or shot by shot, in the syntax asked for."""
    # Mistakes are named before the seconds that loading takes.
    asked: Asked = {"replace": replace or (), "insert": insert or (), "strict": strict}
    asked |= {"diverse": diverse, "beam": beam, "n_best": n_best, "include": include or ()}
    options = parse_options(pos, **asked)  # type: ignore[misc]
    check_span(start, end)
    files = [file for path in videos for file in _video_files(expand_home(path))]
    form = _format(chosen_format, as_json, timed, len(files))
    timed |= form.is_subtitles
    if longest is not None and not timed:
        raise PosvcError("--longest splits the shots of a video. Add --timed.")
    longest = LONGEST_SPAN if longest is None else longest
    if timed:
        check_timed(options, longest)
    if explain:
        _check_explain(explain, whole=not timed and start is None and end is None)

    from posvc.inference.default_model import untrained_experiment

    if experiment := untrained_experiment(model or (), frames, prompt, allow_download):
        _announce_checkpoint(experiment, options, named=bool(model))

    with made_to_last():
        from posvc.inference.captioner import Captioner

        captioner = Captioner.load(
            *model or (),
            trust_code=trust_code,
            allow_download=allow_download,
            frames=frames,
            prompt=prompt,
        )
    failed: list[Path] = []
    explained = []
    if timed:
        asked |= {"start": start, "end": end, "fps": folder_fps}
        for file in files:
            with _skipping(file, failed):
                print_captions(captioner.timed(file, pos, longest=longest, **asked), form, options)
    else:
        for batch in _batches(files):
            features = []
            for file in batch:
                with _skipping(file, failed):
                    features.append(captioner.features(file, start=start, end=end, fps=folder_fps))
            for found in captioner.captions(tuple(features), pos, **asked):
                print_captions(found, form, options)
                explained += found if explain else []
    if explain and explained:
        captioner.explain(explained, explain)
    raise Exit(int(bool(failed)))


def _announce_checkpoint(experiment: "Experiment", options: Options, named: bool) -> None:
    from posvc.backbones.weights import needs_download
    from posvc.settings.load import load_config

    backbone = experiment.features[0].backbone
    if options.request != UNASKED and not experiment.model.takes_syntax:
        raise PosvcError(
            f"As it was published, {backbone.model} cannot be asked for a syntax. Give --model "
            "the folder of a model that was trained for that (docs/control.md), or ask for none."
        )
    notices = [] if named else [f"No --model was given, so this is {backbone.model} as published."]
    if needs_download(backbone):
        from huggingface_hub.constants import HF_HUB_CACHE

        what = backbone.model if named else f"its {load_config({}).default_model.gigabytes:g} GB"
        notices.append(f"Downloading {what} from the Hugging Face hub into {HF_HUB_CACHE}.")
    if notices:
        print("posvc:", *notices, file=sys.stderr, flush=True)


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


def _format(chosen: Format | None, as_json: bool, timed: bool, videos: int) -> Format:
    if as_json and chosen not in (None, Format.JSON):
        raise PosvcError(f"--json and --format {chosen} ask for different output. Keep one.")
    if chosen and chosen.is_subtitles and videos > 1:
        raise PosvcError(f"Subtitles are for one video, and {videos} were given. Give one.")
    return chosen or (Format.JSON if as_json or timed else Format.TEXT)


def _check_explain(page: Path, whole: bool) -> None:
    if page.suffix.lower() not in (".html", ".htm"):
        raise PosvcError(f"--explain writes a web page, not {page}. Name one such as out.html.")
    if not whole:
        raise PosvcError("--explain shows whole videos. Leave out --timed, --start and --end.")


def _batches(files: Sequence[Path]) -> Iterator[Sequence[Path]]:
    for first in range(0, len(files), FILES_PER_BATCH):
        yield files[first : first + FILES_PER_BATCH]


@contextmanager
def _skipping(file: Path, failed: list[Path]) -> Iterator[None]:
    """A video that cannot be read is named, and the others go on."""
    try:
        yield
    except (BadVideo, Unreadable) as error:
        print(f"posvc: {printable(str(error))}", file=sys.stderr)
        failed.append(file)
