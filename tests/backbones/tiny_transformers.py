"""A tiny, random model and its processor, for each architecture of transformers."""

import torch
import transformers as hf

SIDE, PATCH, FRAMES = 32, 8, 4
WIDTHS = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT = WIDTHS | {"intermediate_size": 16}
VIT = TEXT | {"image_size": SIDE, "patch_size": PATCH}
TOWERS = {"vision_config": VIT, "text_config": TEXT}
QUERIED = {"vision_config": VIT, "qformer_config": TEXT | {"encoder_hidden_size": 16}}
QUERIED |= {"text_config": WIDTHS | {"model_type": "opt", "ffn_dim": 16, "word_embed_proj_dim": 16}}
STAGES = {"hidden_sizes": [8, 8, 16, 16], "depths": [1, 1, 1, 1]}
SWIN = {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 2], "window_size": 2, "image_size": SIDE}
PYRAMID = STAGES | {"num_attention_heads": [1, 1, 2, 2], "image_size": 64}
EFFICIENT = {"width_coefficient": 0.1, "depth_coefficient": 0.1, "hidden_dim": 128}
NAFLEX = TEXT | {"patch_size": PATCH, "num_patches": 16}
VIDEO = VIT | {"num_frames": FRAMES}
X_CLIP = VIDEO | {"mit_hidden_size": 16, "mit_intermediate_size": 16, "mit_num_attention_heads": 2}

# Whatever is not here takes VIT.
CONFIGS = {
    **dict.fromkeys(["aimv2", "altclip", "blip", "chinese_clip", "clip", "metaclip_2"], TOWERS),
    **dict.fromkeys(["clipseg", "owlv2", "owlvit", "siglip", "tipsv2"], TOWERS),
    **dict.fromkeys(["blip-2", "instructblip"], QUERIED),
    **dict.fromkeys(["convnext", "convnextv2", "dinov3_convnext", "poolformer", "resnet"], STAGES),
    **dict.fromkeys(["glpn", "pvt", "pvt_v2", "segformer"], PYRAMID),
    **dict.fromkeys(["donut-swin", "swin", "swinv2"], SWIN),
    "align": {"vision_config": EFFICIENT, "text_config": TEXT},
    "bit": STAGES | {"embedding_size": 8, "num_groups": 1},
    "cvt": {"embed_dim": [8, 8, 16], "num_heads": [1, 1, 2], "depth": [1, 2, 3]},
    "efficientnet": EFFICIENT,
    "focalnet": STAGES | {"embed_dim": 8, "depths": [1, 1], "image_size": SIDE},
    "hiera": {"embed_dim": 8, "depths": [1, 1, 1, 1], "image_size": [64, 64]},
    "kosmos-2": {"vision_config": VIT, "text_config": {"embed_dim": 32, "layers": 1, "ffn_dim": 8}},
    "levit": {"hidden_sizes": [16, 32, 48], "depths": [1, 1, 1], "image_size": 128},
    "mobilenet_v1": {"depth_multiplier": 0.25},
    "mobilenet_v2": {"depth_multiplier": 0.25},
    "mobilevit": {"hidden_sizes": [8, 8, 8], "neck_hidden_sizes": [8] * 7},
    "mobilevitv2": {"width_multiplier": 0.25},
    "regnet": STAGES | {"groups_width": 8},
    "sam_vision_model": VIT | {"mlp_dim": 16, "output_channels": 8, "window_size": 2},
    "siglip2": {"vision_config": NAFLEX, "text_config": TEXT},
    "siglip2_vision_model": NAFLEX,
    "swiftformer": {"embed_dims": [8, 8, 16, 16], "depths": [1, 1, 1, 1]},
    "textnet": {"hidden_sizes": [8] * 5, "stem_out_channels": 8},
    "timesformer": VIDEO,
    "videomae": VIDEO,
    "vivit": VIDEO | {"tubelet_size": [2, PATCH, PATCH]},
    "vjepa2": WIDTHS
    | {"hidden_size": 24, "crop_size": SIDE, "patch_size": PATCH, "frames_per_clip": FRAMES}
    | {"pred_hidden_size": 24, "pred_num_attention_heads": 2, "pred_num_hidden_layers": 1},
    "xclip": {"vision_config": X_CLIP, "text_config": TEXT, "projection_dim": 16},
}
# Large enough for a map of more than one cell.
SIDES = {"levit": 128} | dict.fromkeys(
    (
        *("align", "bit", "convnext", "convnextv2", "cvt", "dinov3_convnext", "efficientnet"),
        *("glpn", "hiera", "mobilenet_v1", "mobilenet_v2", "mobilevit", "mobilevitv2"),
        *("poolformer", "pvt", "pvt_v2", "regnet", "resnet", "segformer", "swiftformer", "textnet"),
    ),
    64,
)


def processor_for(kind):
    side = SIDES.get(kind, SIDE)
    cropping = {"size": {"shortest_edge": side}, "crop_size": {"height": side, "width": side}}
    if kind.startswith("siglip2"):
        return hf.Siglip2ImageProcessor(patch_size=PATCH, max_num_patches=16)
    if kind == "vjepa2":
        return hf.VJEPA2VideoProcessor(crop_size=side)
    if kind == "vivit":
        return hf.VivitImageProcessor(**cropping)
    if kind in ("timesformer", "videomae", "xclip"):  # as their published folders have it
        return hf.VideoMAEImageProcessor(**cropping)
    if kind == "blip":
        return hf.BlipImageProcessor(size={"height": side, "width": side})
    if kind == "siglip":
        return hf.SiglipImageProcessor(size={"height": side, "width": side})
    return hf.CLIPImageProcessor(**cropping)


def save_tiny(kind, folder, create=hf.AutoModel.from_config, **changes):
    torch.manual_seed(0)
    model = create(hf.AutoConfig.for_model(kind, **CONFIGS.get(kind, VIT) | changes))
    model.eval().requires_grad_(False)
    # Some start at zero or near it, which would hide both the picture and the order of tokens.
    for name, weight in model.named_parameters():
        if weight.ndim > 1 and weight.numel():
            weight.normal_(std=(weight.numel() / len(weight)) ** -0.5)
        elif name.endswith("weight"):  # a norm's
            weight.uniform_(0.8, 1.2)
    model.save_pretrained(folder)
    processor_for(kind).save_pretrained(folder)
    auto = hf.AutoVideoProcessor if kind == "vjepa2" else hf.AutoImageProcessor
    return model, auto.from_pretrained(folder)
