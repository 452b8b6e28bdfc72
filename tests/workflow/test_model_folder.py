import shutil
from pathlib import Path

from posvc.model_folder import publish, read_manifest, with_bundled_files
from posvc.settings.backbones import BackboneSettings
from posvc.settings.features import FeatureRecipe
from posvc.settings.search import SearchSettings


def test_a_moved_folder_brings_its_members_search_and_local_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("net.py", "net.pt", "model.safetensors"):
        Path(name).write_text(name)
    backbone = BackboneSettings("custom", model="net.py:Net", weights="net.pt", input="stills")
    search = SearchSettings(beam=3, max_words=9)
    publish([[Path("model.safetensors")]] * 2, search, {"net": backbone}, Path("here"))
    moved = Path(shutil.move("here", "elsewhere"))
    for name in ("net.py", "net.pt"):
        Path(name).unlink()

    members, found = read_manifest(moved)
    assert [(member / "model.safetensors").is_file() for member in members] == [True, True]
    assert found == search
    recipe = with_bundled_files(FeatureRecipe("net", backbone, 1, 1, "auto", None, None), moved)
    assert [path.read_text() for path in recipe.backbone.local_files] == ["net.pt", "net.py"]
