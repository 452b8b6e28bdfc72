"""Fetch what compute nodes will need, and leave a receipt."""

from posvc_job import running

with running(snakemake) as job:
    from posvc.backbones.weights import fetch
    from posvc.files import to_json, write_text
    from posvc.metrics.checkpoints import fetch_checkpoint
    from posvc.settings.corpus import TaggerSettings
    from posvc.settings.learned import LearnedMetric
    from posvc.text.taggers import fetch_tagger

    needed = job.params.needed
    if isinstance(needed, TaggerSettings):
        job.run(fetch_tagger, needed)
    elif isinstance(needed, LearnedMetric):
        job.run(fetch_checkpoint, needed)
    else:
        job.run(fetch, needed.backbone)
    write_text(job.output.receipt, to_json(needed))
