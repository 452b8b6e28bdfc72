"""How much disk a dataset's frames, flow and features will take."""

import shutil

from tqdm import tqdm

from posvc.datasets.contents import Contents
from posvc.plan import layout
from posvc.settings.load import Study

STORES = ("frames", "flow", "features")


def needed_bytes(study: Study, contents: Contents) -> dict[str, int]:
    from posvc.extraction import disk

    footage = disk.measure_videos(contents.videos)
    recipes, keep = study.recipes, study.settings.keep
    requests = {recipe.frames for recipe in recipes if recipe.frames and keep == "all"}
    flows = {recipe.flow for recipe in recipes if recipe.flow and keep != "features"}
    return {
        "frames": sum(disk.frames_bytes(footage, request) for request in requests),
        "flow": sum(disk.flow_bytes(footage, flow) for flow in flows),
        "features": sum(disk.feature_bytes(footage, recipe) for recipe in recipes),
    }


def describe_space(study: Study, contents: Contents) -> str:
    needed = needed_bytes(study, contents)
    folder = layout.RESULTS / study.name
    stored = sum(file.stat().st_size for store in STORES for file in folder.glob(f"{store}/*/*.h5"))
    free = shutil.disk_usage(folder if folder.exists() else ".").free
    parts = ", ".join(f"{store} {_size(needed[store])}" for store in STORES)
    total = sum(needed.values())
    text = (
        f"{study.name} needs about {_size(total)} of disk ({parts}). "
        f"{_size(stored)} is stored, and {_size(free)} is free."
    )
    if total - stored > free:
        text += f" That is too little: free some, or set datasets.{study.name}.keep to features."
    return text


def _size(count: int) -> str:
    return tqdm.format_sizeof(count, "B")
