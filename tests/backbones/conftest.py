import pytest


@pytest.fixture(scope="session")
def tiny_vit(tmp_path_factory):
    """The folder of a real, tiny transformers classifier, which like many has no pooler."""
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("vit")
    config = transformers.ViTConfig(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        image_size=32,
        patch_size=8,
    )
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    transformers.ViTImageProcessor(
        size={"height": 32, "width": 32}, image_mean=[0.1, 0.2, 0.3], image_std=[0.5, 0.25, 0.2]
    ).save_pretrained(folder)
    return folder
