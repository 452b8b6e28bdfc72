"""The page of `posvc caption --explain`: the report's per-word pictures for any video."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from posvc.errors import PosvcError
from posvc.report.gallery import clip_strip
from posvc.report.heatmaps import word_pictures
from posvc.report.render import write_page
from posvc.settings.video import FlowSettings


def write_explanation(
    videos: Sequence[tuple[Path, Mapping[str, Any]]], flow: FlowSettings | None, output: Path
) -> None:
    """Each video comes with the trace of a caption, and may come several times."""
    traces: dict[Path, list[Mapping[str, Any]]] = {}
    for path, trace in videos:
        traces.setdefault(path, []).append(trace)
    cards = [
        (path.name, clip_strip(path, flow), [(trace, word_pictures(trace)) for trace in found])
        for path, found in traces.items()
    ]
    try:
        write_page(output, "explain.html", cards=cards)
    except OSError as error:
        raise PosvcError(f"Cannot write {output} ({error.strerror}). Name another file.") from error
