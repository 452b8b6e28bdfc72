"""`posvc doctor --gpu`. `python -m posvc.checks.gpu` does the same, without PyAV or Snakemake."""
