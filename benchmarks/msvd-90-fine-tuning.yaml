# Does starting from a model beat starting from nothing, on 53 training clips of MSVD?
# Expects data/msvd, spaCy's en_core_web_sm, and the model that this makes:
#   snakemake models --cores all --configfile benchmarks/msrvtt-900.yaml --config experiments=gfn
dataset: msvd-90-fine-tuning
datasets:
  msvd-90-fine-tuning:
    format: msvd
    videos: data/msvd/videos
    captions: data/msvd/annotations
    only_present: true
    preset: light
    streams: {content: dinov2_small, motion: resnet18} # the model's own, so that all rows see alike
    steps: {sequence: 4}
    text: {tagger: {type: spacy}}
    training: {gfn: {xe: {average_last: 0.3}}} # six validation clips would choose an epoch by chance
    seeds: 3
    shards: 1
    splits: [test]
    tables: [fine-tuning]

experiment_definitions:
  msrvtt-gfn: {model_folder: &source results/msrvtt-900/models/gfn/seed-0}
  fine-tuned: {start_from: *source}

table_definitions:
  fine-tuning:
    title: GFN on 53 training clips of MSVD
    kind: scores
    metrics: [Bleu_4, METEOR, ROUGE_L, CIDEr]
    rows:
      gfn: {label: From nothing}
      msrvtt-gfn: {label: "MSR-VTT's model, as it is", against: fine-tuned}
      fine-tuned: {label: "MSR-VTT's model, fine-tuned", against: gfn}
