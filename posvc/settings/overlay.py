"""Laying one mapping of settings over another."""

from collections.abc import Mapping
from typing import Any


def overlay(*layers: Mapping[str, Any] | None) -> dict[str, Any]:
    """Later layers win. Mappings merge, but one that names another `type` starts afresh."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in (layer or {}).items():
            below = merged.get(key)
            if isinstance(value, Mapping):
                merges = isinstance(below, dict) and _same_type(below, value)
                merged[key] = overlay(below if merges else None, value)
            else:
                merged[key] = value
    return merged


def _same_type(below: Mapping[str, Any], above: Mapping[str, Any]) -> bool:
    return "type" not in above or above["type"] == below.get("type")
