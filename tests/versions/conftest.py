from tests.backbones.conftest import tiny_vit  # noqa: F401
