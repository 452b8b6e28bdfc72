# The names that a user asks for. Each covers all the selected datasets.

from posvc.settings.video import FeatureRecipe
from posvc.settings.video import FlowSettings, FrameRequest

each_shard = lambda kind: each_dataset(
    lambda dataset: [
        {"variant": variant, "shard": shard}
        for made, variant in dataset.variants.items()
        for shard in dataset.shards
        if isinstance(made, kind)
    ]
)
for_each_feature_shard = lambda patterns: outputs_of(
    patterns, each_shard(FeatureRecipe)
)
# Snakemake remakes a deleted file only for a job that runs, so the later targets name these too.
SHARDS = for_each_feature_shard(
    [rules.extract.output.sequences, rules.extract.output.maps]
)
INDEXES = outputs_of(
    rules.index_features.output.index,
    each_dataset(
        lambda dataset: [
            {"variant": dataset.variants[r]} for r in dataset.study.recipes
        ]
    ),
)
FEATURES = [SHARDS, INDEXES]
SCORES = outputs_of(rules.scoreboard.output.scores, each_dataset())
TABLES = outputs_of(
    [rules.table.output[form] for form in ("data", "markdown", "latex", "csv")],
    each_dataset(lambda dataset: [{"table": name} for name in dataset.study.tables]),
)
REPORT = outputs_of(rules.write_report.output.page, each_dataset())


rule downloads:
    """Weights and tagger models."""
    input:
        outputs_of(
            rules.fetch.output.receipt,
            lambda _: [{"download": name} for name in plan.downloads],
        ),


rule frames:
    """Decoded frames, stored whatever `keep` says."""
    input:
        outputs_of(rules.decode.output.frames, each_shard(FrameRequest)),


rule flow:
    """TV-L1 flow, stored whatever `keep` says."""
    input:
        outputs_of(rules.compute_flow.output.flow, each_shard(FlowSettings)),


rule features:
    """The features of every backbone that the selected experiments read."""
    input:
        *FEATURES,


rule tags:
    """Tagged captions and the vocabulary."""
    input:
        outputs_of(
            [rules.tag.output.tagged, rules.vocabulary.output.vocabulary],
            each_dataset(),
        ),
        outputs_of(
            rules.tag_references.output.tagged,
            each_dataset(
                lambda dataset: [{"split": s} for s in dataset.settings.splits]
            ),
        ),


rule models:
    """A model folder for each experiment and seed."""
    input:
        *FEATURES,
        outputs_of(
            rules.publish.output.model,
            each_dataset(
                lambda dataset: [
                    {"experiment": name, "seed": seed}
                    for name in dataset.study.models
                    for seed in dataset.study.seeds(name)
                ]
            ),
        ),


rule scores:
    """scores.csv."""
    input:
        *FEATURES,
        SCORES,


rule tables:
    """The selected tables."""
    input:
        *FEATURES,
        TABLES,


rule report:
    """The same as `all`."""
    input:
        *FEATURES,
        SCORES,
        TABLES,
        REPORT,
