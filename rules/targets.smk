# The names that a user asks for. Each covers all the selected datasets.


rule downloads:
    """Weights and tagger models."""
    input:
        lambda _: expand(rules.fetch.output.receipt, download=plan.downloads),


rule frames:
    """Decoded frames, stored whatever `keep` says."""
    input:
        target(shards_of("decode")),


rule flow:
    """TV-L1 flow, stored whatever `keep` says."""
    input:
        target(shards_of("compute_flow")),


rule features:
    """The features of every backbone that the selected experiments read."""
    input:
        target(FEATURES),


rule tags:
    """Tagged captions and the vocabulary."""
    input:
        target(TAGS),


rule models:
    """A model folder for each experiment and seed."""
    input:
        target(FEATURES, MODELS),


rule scores:
    """scores.csv and predictions.csv."""
    input:
        target(FEATURES, SCORES),


rule tables:
    """The selected tables."""
    input:
        target(FEATURES, TABLES),


rule report:
    """The same as `all`."""
    input:
        target(FEATURES, REPORT),


rule playable:
    """A copy of every clip of the report that any browser plays."""
    input:
        target(lambda _, views: [views.copy_clips()]),
