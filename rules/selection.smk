# Which results the targets ask for, and users' own rules.


def for_each_feature_shard(patterns):
    """For a user's own rules: `patterns` with the wildcards of each shard of features."""
    shards = (each for each in plan.stored if each.rule == "extract")
    return [file for shard in shards for file in expand(patterns, **shard.wildcards)]


def target(*kinds):
    """The input of a target: those kinds of result, for all the selected datasets."""

    @plain_errors()
    def files(wildcards):
        asked = [
            r
            for name in datasets
            for kind in kinds
            for r in kind(datasets[name], plan.views(name))
        ]
        return plan.wanted(asked)

    return files


def shards_of(rule):
    return lambda dataset, _: [each for each in dataset.stored if each.rule == rule]


def FEATURES(dataset, views):
    """With all that can be linked, so that an upgrade or a new name is done in one run."""
    linked = [each for each in dataset.stored if twins.keys() & each.files]
    return [*map(dataset.index, dataset.study.recipes), *linked]


TAGS = lambda d, _: [d.vocabulary(), *map(d.tags, ["", *d.settings.splits])]
MODELS = lambda d, views: [
    views.publish(experiment=e, seed=s)
    for e in d.study.models
    for s in d.study.seeds(e)
]
SCORES = lambda _, views: [views.scoreboard()]
TABLES = lambda dataset, views: map(views.table, dataset.study.tables)
REPORT = lambda _, views: [views.write_report()]
