"""Code that a job imports, but whose changes cannot change the job's result."""

# Settings reach a job's key by value; the others compute nothing that is stored.
UNTRACKED = (
    "posvc.settings",
    "posvc.errors",
    "posvc.files",
    "posvc.downloads",
    "posvc.runner",
)

# The code that only some variants of a rule run.
VARIANTS: dict[str, tuple[str, ...]] = {
    "posvc.models.gfn": ("gfn",),
    "posvc.models.asgn": ("asgn",),
    "posvc.backbones.timm_models": ("timm",),
    "posvc.backbones.transformers_models": ("transformers",),
    "posvc.backbones.flow_histograms": ("flow_histograms",),
    "posvc.backbones.i3d": ("i3d",),
    "posvc.backbones.c3d": ("c3d",),
    "posvc.backbones.video_models": ("torchvision", "pytorchvideo"),
    "posvc.backbones.custom": ("custom",),
    "posvc.extraction.imported": ("features",),
}

# A feature job can compute its frames and flow in memory. Their code is in their own jobs' keys,
# which that job inherits only if it uses them.
EARLIER_STAGES = {"extract": ("posvc.flow",)}

# Folders of the package that a rule reads besides its code.
ASSETS = {"write_report": ("report/templates",)}


def foreign_code(rule: str, variant: str) -> tuple[str, ...]:
    others = [module for module, users in VARIANTS.items() if variant and variant not in users]
    return (*others, *EARLIER_STAGES.get(rule, ()))
