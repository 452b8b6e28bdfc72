"""config.yaml and docs/reference.md against the code, in both directions."""

import re
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import get_args, get_origin, get_type_hints

import yaml
from typer.main import get_command

from posvc.cli import app
from posvc.settings import load
from posvc.settings.config import ConfigFile, DatasetSettings
from posvc.settings.families import BUILT_IN, ModelSettings, import_family

ROOT = Path(__file__).parents[2]
CONFIG = (ROOT / "config.yaml").read_text(encoding="utf-8")
WITH_OPTIONAL_KEYS = re.sub(r"^( +)# (?=[a-z_]+: )", r"\1", CONFIG, flags=re.M)
PAGE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
FAMILIES = {name: import_family(code).settings for name, code in BUILT_IN.items()}


def keys_of(owner):
    """Each key's type, as a user writes it."""
    hints = get_type_hints(owner)
    keys = {field.name: hints[field.name] for field in fields(owner)}
    if owner is ConfigFile:
        named = dict[str, DatasetSettings]
        keys |= {"datasets": named, "presets": named, "dataset_defaults": DatasetSettings}
    if owner is DatasetSettings:
        del keys["models"], keys["written"]
        keys |= FAMILIES
    return keys


def keys_in_code(hint):
    if is_dataclass(hint):
        for key, inner in keys_of(hint).items():
            names_family = key in FAMILIES or (key == "type" and issubclass(hint, ModelSettings))
            if not names_family:
                yield hint.__name__, key
            yield from keys_in_code(inner)
    for inner in get_args(hint):
        yield from keys_in_code(inner)


def keys_with_a_comment(hint, node, lines):
    if not isinstance(node, yaml.MappingNode):
        return
    if is_dataclass(hint):
        keys = keys_of(hint)
        for key, value in node.value:
            if " # " in lines[key.start_mark.line]:
                yield hint.__name__, key.value
            yield from keys_with_a_comment(keys.get(key.value), value, lines)
    elif get_origin(hint) is dict:
        for _, value in node.value:
            yield from keys_with_a_comment(get_args(hint)[1], value, lines)
    else:
        for inner in get_args(hint):
            yield from keys_with_a_comment(inner, node, lines)


def test_config_explains_every_key_in_its_place():
    tree, lines = yaml.compose(WITH_OPTIONAL_KEYS), WITH_OPTIONAL_KEYS.splitlines()
    keys = set(keys_in_code(ConfigFile))
    assert {("GfnSettings", "contrast"), ("Decay", "factor"), ("RowSettings", "label")} <= keys
    assert keys - set(keys_with_a_comment(ConfigFile, tree, lines)) == set()


def test_a_key_that_is_commented_out_exists_and_shows_its_default(tmp_path, monkeypatch):
    def resolved():
        config = load.load_config({"dataset": "msvd", "experiments": "*", "tables": "*"})
        (study,) = load.load_studies(config)
        settings = replace(study.settings, written={})
        return settings, study.experiments, study.tables, config.experiment_definitions

    usual = resolved()
    (tmp_path / "config.yaml").write_text(WITH_OPTIONAL_KEYS, encoding="utf-8")
    monkeypatch.setattr(load, "workflow_folder", lambda: tmp_path)
    assert WITH_OPTIONAL_KEYS != CONFIG
    assert resolved() == usual


def test_the_page_has_exactly_the_commands_and_their_options():
    def options(command):
        return {name for each in command.params for name in each.opts if name.startswith("-")}

    main = get_command(app)
    in_code = {f"posvc {name}": options(each) for name, each in main.commands.items()}
    in_page = {}
    for heading, text in re.findall(r"^### (`posvc.*)\n((?:(?!#).*\n)*)", PAGE, re.M):
        first_cells = " ".join(re.findall(r"^\| (`.*?) \|", text, re.M))
        for command in re.findall(r"`(posvc(?: [a-z]+)?)", heading):
            in_page[command] = set(re.findall(r"`(--?[a-z][a-z-]*)", first_cells))
    assert in_page == in_code | {"posvc": options(main)}


def test_the_page_has_exactly_the_targets():
    rules = re.findall(r"^rule (\w+):", (ROOT / "rules/targets.smk").read_text(), re.M)
    (listed,) = re.findall(r"The\s+targets\s+are\s(.*?)\.\s", PAGE, re.S)
    assert re.findall(r"`(\w+)`", listed) == rules
