# The reference of posvc's config: every key, with its default and its meaning. Each key is explained
# once: the models' and training's mostly in the preset `paper`. A key that is commented out is
# optional, and shows its default. Write your changes in a file of your own (--configfile mine.yaml);
# docs/reference.md says how that is laid over this one.

# What to run. Each takes names between commas, or patterns such as gfn-*.
dataset: demo # from `datasets`
experiments: null # from `experiment_definitions`
tables: null # from `table_definitions`. With neither of these two, each dataset's own selection

preset: paper # for datasets that name none
track_code: true # false: changes in posvc's code compute nothing again, as for an upgrade in mid-study
check_disk: true # false: start even if the frames, flow and features seem not to fit
use_gpu: true # false: jobs neither ask for a GPU nor use one
jobs_per_gpu: auto # on one machine. auto: one for each 16 GB of the smallest card, up to 4
gpu_partition: null # on Slurm, the partition of every job that asks for a GPU
default_model: # what `posvc caption` uses with no --model. Only this file sets it
  experiment: vlm-brief # one that trains nothing
  gigabytes: 1.0 # the size of its download

datasets: # by name. A dataset also takes any key of dataset_defaults and of its preset
  demo: # synthetic clips of moving shapes, rendered by the workflow
    format: demo
    clips: 300 # how many to render; for this format only
    preset: light
    shards: 2
    steps: {sequence: 3, map: 3} # its shapes and their motion stay the same throughout a clip
    gfn: {hidden_size: 96, embedding_size: 48} # its captions have few words
    asgn: {hidden_size: 96}
    training: # its epochs are short
      sa-lstm:
        xe: &demo_xe {max_epochs: 12, batch_size: 64, captions_per_video: 4}
      gfn:
        pos: {max_epochs: 5}
        xe: {<<: *demo_xe, learning_rate: 8.0e-3, max_epochs: 10}
      asgn:
        pos: {max_epochs: 5}
        xe: {<<: *demo_xe, learning_rate: 8.0e-3, max_epochs: 8}
  msvd:
    format: msvd # or table (your own), msrvtt, activitynet, vatex, youcook2, demo; see docs/papers.md
    # videos: data/msvd/videos # a folder
    # captions: data/msvd/annotations # a file, or a folder of annotations
    # preset: paper # from `presets`
    tables: [gfn-2, asgn-1, asgn-2, asgn-4, asgn-5, asgn-figure-3]
  msrvtt:
    format: msrvtt
    steps: {map: 32}
    tables: [gfn-1, gfn-3, gfn-4, asgn-1, asgn-3, asgn-figure-3, control]
  activitynet:
    format: activitynet
    keep: features # auto sees no quota, and on a cluster's disk would store about 11 TB
    tables: [gfn-activitynet]
  vatex: {format: vatex}
  youcook2: {format: youcook2, keep: features}

dataset_defaults: # for every dataset, unless it or its preset has the key
  fields: {} # the caption file's names for id, caption, split, start, end and span; '' means none
  only_present: false # true: use just the clips whose video or imported features are there
  bad_videos: stop # or skip: leave out the clips of missing and unreadable videos
  folder_fps: 25 # the rate of a video that is a folder of numbered frames
  keep: auto # what fits the disk. Or all; or flow: store no frames; or features: no flow either
  seeds: 1 # runs of each experiment, with the seeds 0, 1 and so on
  splits: [val, test] # what is scored. Tables use test if it is listed; tune with [val]
  experiments: [] # the dataset's own selection
  tables: [main] # the same
  custom_metrics: {} # your own, such as {Recall: recall.py:word_recall}; see docs/extending.md
  learned_metrics: [] # BERTScore, FrameScore: each needs a download; see docs/evaluating.md
  metric_models: # for those two: names on the Hugging Face hub, or folders
    BERTScore: {model: FacebookAI/roberta-large, layer: 17} # the layer whose output is compared
    FrameScore: {model: google/siglip-base-patch16-224, frames: 8} # frames of each clip
  gallery: 12 # clips that travel inside the report, with frames, flow and per-word pictures
  constant_sentence: true # the report's baseline: one training caption, said of every clip
  precision: auto # of the backbones; or float32, bfloat16, float16
  judge: {type: stanza} # the tagger of the control table's captions; it must read context
  search: # how captions are found. A change trains nothing again
    beam: 5 # hypotheses kept at each word
    max_words: 28 # a caption ends here. For vlm it counts tokens
    # method: beam # or consensus: of many samples, the one that agrees best with the rest
    # samples: 128 # for consensus
    # temperature: 0.7 # of those samples
  sa-lstm: &sa_lstm_paper # for a preset that has no sizes of its own for it
    type: sa-lstm
    embedding_size: 468 # of words, and of the layer before the softmax
    hidden_size: 512 # of the LSTM
    attention_size: 512 # of the attention's hidden layer
    dropout: 0.5 # after the LSTM, and before the output layer
    feature_dropout: 0.0 # on the backbones' vectors
  retrieval:
    type: retrieval
    neighbours: 16 # clips that lend their captions
    temperature: 0.1 # a neighbour's weight is the softmax of its cosine over this
  transformer:
    type: transformer
    layers: 2 # of the decoder
    heads: 4 # of its attention
    hidden_size: 256 # a multiple of heads
    embedding_size: 128 # of words; the output layer shares the embeddings
    dropout: 0.1 # in the decoder
    feature_dropout: 0.5 # on the backbone's vectors
    asked_share: 0.35 # of the training captions, those that are learnt with their own tags
    neighbours: 16 # as for retrieval
    temperature: 0.1 # as for retrieval
    ridge: 1.5 # the penalty of its regression onto words, for vectors of length 1
    lent_weight: 1.0 # in consensus, the neighbours' vote, where the samples together have 1
  vlm: # its checkpoint is the backbone that its experiment names; see docs/vlm.md
    type: vlm
    frames: 2 # spread over each clip, up to 64, in place of the dataset's steps
    prompt: Describe the video in one short sentence. # asked after the frames
    lead_in: The video shows # the answer's first words, which are given and are left out of the caption
    # Without tuning, a sentence ends where its best next token is at most so many times as likely as
    # its end. A caption's score counts that factor too.
    brevity: 1 # choose it anew for each checkpoint and prompt
    tuning: lora # of every linear layer of the language model. Or whole, or none
    rank: 16 # of LoRA
    tagged_share: 0.2 # of the training captions, those with their tags in the prompt. 0: it takes no syntax
    precision: auto # bfloat16 where the machine has it; or float32. Trained weights are float32
  training:
    transformer:
      pos: &transformer_pos
        optimizer: adam
        learning_rate: 1.0e-2
        decay: linear
        batch_size: 128
        captions_per_video: 10
        epoch_captions: 10
        max_epochs: 2
        patience: 12
      xe: &transformer_xe
        <<: *transformer_pos
        learning_rate: 2.0e-3
        warm_up: 0.4
        weight_decay: 0.1
        batches: random
        captions_per_video: 2
        agreement: 0.5
        max_epochs: 6
        average_last: 0.25
      scst:
        <<: *transformer_xe
        learning_rate: 1.0e-4
        warm_up: 0.1
        baseline: samples
        temperature: 0.8
        feature_dropout: 0.5
        batch_size: 160
        captions_per_video: 5
        max_epochs: 1
        average_last: 0.5
    vlm:
      xe: &vlm_xe
        optimizer: adam
        learning_rate: 1.0e-3
        warm_up: 0.05
        decay: linear
        batch_size: 30
        captions_per_video: 10
        batches: random
        max_epochs: 1
        patience: 3
      scst: {<<: *vlm_xe, learning_rate: 5.0e-5, baseline: samples, captions_per_video: 5}

presets: # bundles of a dataset's keys. You may define your own
  paper: # the papers' set-up
    shards: 64 # jobs per video stage
    streams: # the backbone in each of the places that experiments read
      content: inception_resnet_v2 # GFN's IR
      motion: i3d_flow # GFN's M
      i3d: i3d_rgb # for the other pairs of GFN's Table 1
      c3d: c3d_fc6 # the same
      map_2d: resnet152 # one half of ASGN's map
      map_3d: c3d_conv5b # the other half
    steps: {sequence: 30, map: 16} # vectors per clip; frames in ASGN's map
    grid: 7 # side of ASGN's map
    frames: # what backbones are given
      fps: 25 # the rate of consecutive frames
      short_side: 256 # to which those are resized (bilinear)
      still_short_side: 360 # to which larger stills are shrunk (bicubic)
    flow: # TV-L1; see docs/flow.md
      backend: auto # or triton, opencv-cuda, cpu, opencv
      median: false # true: OpenCV's median filter, on the CPU only
      fps: 25 # the rate of the grey frames that it compares
      short_side: 256 # to which those are resized first
    text: # of the training captions
      tagger: # of parts of speech
        type: stanza # or spacy, textblob
        # model: null # stanza's folder with resources.json, or spaCy's package or folder that gives Penn tags
      min_count: 1 # the vocabulary has the words that the training split has so often
      max_words: 28 # longer captions are cut; references stay whole
    gfn:
      type: gfn
      embedding_size: 468 # of words and of tags
      hidden_size: 512 # of the captioner's LSTMs and its fused vectors
      pos_hidden_size: 512 # the same in the POS generator, and so of its POS vector, psi
      attention_size: 1536 # of both attentions
      dropout: 0.5 # after the embeddings and the fusion layer, and before each output layer
      gate_dropout: 0.5 # on the gates of Eq. 3, in cross gating and on psi. Optional: 0
      state_dropout: 0.5 # on the states that the POS generator and decoder carry on. Optional: 0
      feature_dropout: 0.0 # on the backbones' vectors. It matters on small datasets
      alignment: pad # zeros follow the shorter stream. Or resample: it is stretched over the clip
      fusion: cross_gating # or mcb, mlb, addition; or concatenation, of any number of streams
      guidance: predicted # or none: no POS generator; or control: trained to obey
      # shortcuts: false # true: paths around the LSTMs, and from the mean fused vector to each word
      # feature_shortcut: false # true: a linear path from the streams to each fused vector
      # tied_embeddings: false # true: the output layer's weights embed words; both sizes must be equal
      # The next three count only with `guidance: control`.
      # asked_share: 0.2 # of the training captions, those that are learnt with their own tags
      # tag_bias: false # true: each tag has a learnt bias for each word
      # contrast: 0 # classifier-free guidance, up to 10. More obeys better and says less; it doubles a search's cost, and counts in the score
    asgn: # The paper gives only hidden_size. The other sizes and the learning rates are not tuned.
      type: asgn
      module_width: 128 # the channels that each module puts out, N_c
      module_bottleneck: 64 # the channels inside its residual branch
      hidden_size: 1024 # of the three LSTMs and both word embeddings, N_h
      attention_size: 512 # l in Eq. 4
      dropout: 0.5 # after each LSTM
      feature_dropout: 0.0 # on the backbones' maps
      guider: true # false: every module weighs alike, and there is no POS stage
      attention: pos # scaled by the paper's sentinel. Or lu: with Lu et al.'s; or none
      supervision: [NOUN, VERB] # the universal tags whose modules are the reference R in Eq. 5
      # sentinel: activations # Eq. 5. Or tags: the guider's probability of those tags; for `attention: pos`
      # first_state: zeros # of the decoder; or video
      # shortcuts: false # true: paths from the map's mean to each word, and around the decoder
      # module_norm: group # or none, as in the paper: the scales then drift, and Eq. 5 shuts even for nouns
      # stream_scaling: width # scales a stream of over 128 channels by 128 over its width. Or none
    sa-lstm: *sa_lstm_paper
    training: # by family, and then by stage; see docs/training.md. null undoes an optional key
      gfn:
        pos: &gfn_paper # the stage that learns tags
          optimizer: adam # or adadelta, with learning_rate 1
          learning_rate: 4.0e-4 # before warm_up and decay
          batch_size: 64 # in captions
          captions_per_video: 4 # of them, so many share one clip's encoding. In scst, samples of each clip
          max_epochs: 60 # an epoch passes over every training caption; scst draws about as many samples
          patience: 30 # validations without a better score, after which the stage stops
          # The rest are optional.
          patience_epochs: 8 # the same in epochs: two halvings of the rate. GFN's authors have no such limit
          validate_every: 50 # steps. Without it, after each epoch
          batches: random # without it, sorted: captions of like length, with the loss over an average batch's words
          clip_gradient: 0.1 # a limit on each element
          decay: &halving {after: 3, every: 4, factor: 0.5} # halves the rate at epochs 7, 11, ... from 0. Or linear: to zero at max_epochs
          # warm_up: 0 # epochs over which the learning rate rises from zero
          # weight_decay: 0 # decoupled, as in AdamW; not on biases and gains
          # validation_beam: null # without it, validation is greedy. It is apart from search.beam
          # epoch_captions: null # an epoch draws at most so many captions of each clip
          # epoch_share: null # or this share of them, anew each time
          # agreement: 0 # draw captions by their CIDEr-D among their clip's, to this power (after Phan et al., 2017)
          # average_last: 0 # run all epochs, and keep the mean weights of this last share of the steps
          # label_smoothing: 0 # for xe: the share of each target that is spread over the vocabulary
          # baseline: greedy # for scst: the greedy caption's reward. Or samples: the mean of the clip's others
          # temperature: 1 # for scst: divides the logits, in sampling and scoring
          # feature_dropout: 0 # for scst: one mask on the features for sampling and scoring
        xe: # the stage that learns words by cross-entropy
          <<: *gfn_paper
          validate_every: 1000
          scheduled_sampling: {after: 3, every: 5, increase: 0.05, limit: 0.25} # its own words 5% of the time from epoch 8, 10% from 13
        scst: &gfn_paper_scst {<<: *gfn_paper, learning_rate: 1.0e-4, validate_every: 1000} # the self-critical stage
      asgn:
        pos: &asgn_paper
          optimizer: adam
          learning_rate: 4.0e-4
          batch_size: 64
          batches: random
          captions_per_video: 4
          max_epochs: 30
          patience: 3
        xe: {<<: *asgn_paper, patience: 8, clip_gradient: 0.1, decay: *halving} # its paper runs all 30 epochs
        scst: {<<: *asgn_paper, learning_rate: 5.0e-5, patience: 5, clip_gradient: 0.1}
      sa-lstm:
        xe: {<<: *gfn_paper, validate_every: 1000}
        scst: *gfn_paper_scst

  light: &light # for a laptop
    shards: 4
    streams:
      content: resnet18
      motion: flow_histograms
      i3d: resnet18
      c3d: resnet18
      map_2d: resnet18
      map_3d: flow_histograms
    steps: {sequence: 8, map: 8}
    grid: 2
    frames: {fps: 25, short_side: 256, still_short_side: 256}
    flow: {backend: auto, median: false, fps: 5, short_side: 96}
    text: {tagger: {type: textblob}, min_count: 1, max_words: 28}
    gfn:
      type: gfn
      embedding_size: 128
      hidden_size: 192
      pos_hidden_size: 48
      attention_size: 48
      dropout: 0.3
      feature_dropout: 0.3
      alignment: resample
      fusion: cross_gating
      guidance: predicted
      shortcuts: true
      feature_shortcut: true
    asgn:
      type: asgn
      module_width: 32
      module_bottleneck: 16
      hidden_size: 192
      attention_size: 48
      dropout: 0.3
      feature_dropout: 0.3
      guider: true
      attention: pos
      supervision: [NOUN, VERB]
      sentinel: tags
      shortcuts: true
    sa-lstm:
      type: sa-lstm
      embedding_size: 128
      hidden_size: 192
      attention_size: 48
      dropout: 0.3
      feature_dropout: 0.3
    training:
      gfn:
        pos: &light_pos
          optimizer: adam
          learning_rate: 1.0e-2
          decay: linear
          batch_size: 64
          captions_per_video: 8
          max_epochs: 1
          patience: 12
        xe: &light_xe
          <<: *light_pos
          learning_rate: 4.0e-3
          warm_up: 0.8
          weight_decay: 0.05
          batch_size: 128
          batches: random
          captions_per_video: 2
          epoch_captions: 10
          agreement: 1 # favours the usual way to say a thing over rare syntax
          max_epochs: 8
          validation_beam: 5
        scst: &light_scst
          <<: *light_pos
          learning_rate: 1.0e-3
          baseline: samples
          temperature: 0.6
          feature_dropout: 0.5
          weight_decay: 0.1
          batch_size: 80
          captions_per_video: 5
          max_epochs: 6
          validate_every: 130
          validation_beam: 5
      asgn:
        pos: {<<: *light_pos, learning_rate: 4.0e-3}
        xe: *light_xe
        scst: *light_scst
      sa-lstm: {xe: *light_xe, scst: *light_scst}

  modern: # the best that we have trained, free of the papers' choices
    <<: *light
    shards: 16
    streams: {content: siglip, motion: siglip, i3d: siglip, c3d: siglip, map_2d: siglip, map_3d: siglip}
    text: {tagger: {type: stanza}, min_count: 3, max_words: 20}
    search: {method: consensus, samples: 128, temperature: 0.8}
    training: # A small validation split chooses an epoch badly, so the last weights are averaged.
      gfn: &modern_stages
        pos: *light_pos
        xe: &modern_xe {<<: *light_xe, average_last: 0.3}
        scst: &modern_scst
          <<: *light_scst
          learning_rate: 5.0e-4
          warm_up: 0.1
          temperature: 0.7
          batch_size: 160
          epoch_captions: 10
          max_epochs: 2
          validate_every: null
          average_last: 0.5
      asgn: {<<: *modern_stages, pos: {<<: *light_pos, learning_rate: 4.0e-3}}
      sa-lstm: {xe: *modern_xe, scst: *modern_scst}

backbones: # by name. Each turns a clip into vectors and a map; docs/backbones.md says which type takes which keys
  inception_resnet_v2:
    type: timm # or transformers, vision_tower, flow_histograms, i3d, c3d, torchvision, pytorchvideo, custom, features
    model: inception_resnet_v2.tf_in1k # its library's name for it; for custom, file.py:Class or package.module:Class
    # weights: null # in place of the published ones: a file, a URL, a folder of transformers, or random (for tests)
    # checksum: null # of that file or URL: sha256:HEX or git:HEX, of 8 digits or more
    # input: null # stills, video (consecutive frames) or flow
    # layer: null # of c3d: fc6 or conv5b
    # window: null # frames that make one vector
    # stride: null # the window takes every stride-th frame
    # size: null # side of the square that the network sees
    # path: null # of features that you already have
    # channels: null # first or last, where the shape of those does not show it
    # array: null # the dataset to read, where a clip's HDF5 group holds several
  resnet152: {type: timm, model: resnet152.tv_in1k}
  i3d_rgb: {type: i3d, input: video}
  i3d_flow: {type: i3d, input: flow}
  c3d_fc6: {type: c3d, layer: fc6}
  c3d_conv5b: {type: c3d, layer: conv5b}
  resnet18: {type: timm, model: resnet18.a1_in1k}
  resnet50: {type: timm, model: resnet50.a1_in1k}
  dinov2_small: {type: transformers, model: facebook/dinov2-small}
  siglip: {type: transformers, model: google/siglip-base-patch16-224}
  smolvlm2: {type: vision_tower, model: HuggingFaceTB/SmolVLM2-256M-Video-Instruct}
  flow_histograms: {type: flow_histograms}
  r2plus1d_18: {type: torchvision, model: r2plus1d_18, window: 16, stride: 2}
  i3d_r50: {type: pytorchvideo, model: i3d_r50, window: 8, stride: 8, size: 256}

families: {} # your own, as `name: file.py`. Their settings stand under that name; see docs/extending.md

experiment_definitions: # by name
  gfn:
    model: gfn # the family: gfn, asgn, sa-lstm, retrieval, transformer, vlm, or your own
    streams: [content, motion] # what it reads: the dataset's streams, or backbones by name
    # like: null # the experiment whose keys this one starts from
    # scst: null # true: add self-critical training
    # members: null # 5 makes an ensemble, whose seed n joins the runs with the seeds 5n to 5n + 4
    # architecture: null # keys of its family, which win over the dataset's
    # training: null # the same for training, by stage, such as {xe: {max_epochs: 9}}
    # search: null # the same for the search
    # defaults: null # a dataset's keys (a family's, training, search, frames), which yield to any that you set
    # sweep: null # lists of values for a grid, such as {search.beam: [1, 5]}; see docs/evaluating.md
    # start_from: null # a model folder to fine-tune; see docs/fine-tuning.md
    # model_folder: null # a model folder to score as it is
    # predictions: null # a file of captions to score, or {val: FILE, test: FILE}
    # partial: null # true: that file may cover only part of a split
    # trust_code: null # true: the folder may run its own backbone or family
    # allow_download: null # true: it may fetch a backbone that your config lacks
  gfn-rl: {like: gfn, scst: true}
  gfn-control: # see docs/control.md
    like: gfn
    architecture: {guidance: control}
    defaults: {gfn: {asked_share: 0.5, tag_bias: true, contrast: 0.7}}
  gfn-c3d-m: {like: gfn, streams: [c3d, motion]}
  gfn-i3d-m: {like: gfn, streams: [i3d, motion]}
  gfn-ir-c3d: {like: gfn, streams: [content, c3d]}
  gfn-ir-i3d: {like: gfn, streams: [content, i3d]}
  encdec-cg: {like: gfn, architecture: {guidance: none}}
  encdec-f: {like: encdec-cg, architecture: {fusion: concatenation}}
  encdec-mcb: {like: encdec-cg, architecture: {fusion: mcb}}
  encdec-mlb: {like: encdec-cg, architecture: {fusion: mlb}}
  encdec-add: {like: encdec-cg, architecture: {fusion: addition}}
  encdec-cg-i3d-m: {like: encdec-cg, streams: [i3d, motion]}
  encdec-f-i3d-m: {like: encdec-f, streams: [i3d, motion]}

  asgn: {model: asgn, streams: [map_2d, map_3d]} # the paper's ASGN+LNA
  asgn-rl: {like: asgn, scst: true}
  asgn-ensemble: {like: asgn-rl, members: 5}
  asgn-plain: {like: asgn, architecture: {guider: false, attention: none}}
  asgn-l: {like: asgn, architecture: {attention: none}}
  asgn-la: {like: asgn, architecture: {attention: lu}}
  asgn-aa: {like: asgn, architecture: {supervision: [ADJ, ADV]}}
  asgn-v: {like: asgn, architecture: {supervision: [VERB]}}
  asgn-n: {like: asgn, architecture: {supervision: [NOUN]}}
  asgn-tag-sentinel: {like: asgn, architecture: {sentinel: tags, first_state: video}} # see docs/training.md

  sa-lstm: {model: sa-lstm, streams: [content, motion]} # the baseline of both papers
  sa-lstm-rl: {like: sa-lstm, scst: true}
  retrieval: {model: retrieval, streams: [content]} # trains nothing
  transformer: {model: transformer, streams: [content], defaults: {search: {method: consensus}}}
  transformer-rl: {like: transformer, scst: true}

  vlm: {model: vlm, streams: [smolvlm2], defaults: {search: {beam: 3}}} # pretrained, and fine-tuned here
  vlm-zero-shot: {like: vlm, architecture: {tuning: none}}
  vlm-brief: # as it was published, asked for who does what
    like: vlm-zero-shot
    defaults:
      vlm: {frames: 1, prompt: &happening "What is happening? Answer in one short sentence.", lead_in: "", brevity: 50}
      frames: &unshrunk {still_short_side: 1080}
      search: {method: beam, beam: 1}
  vlm-few: # fine-tuned on a few dozen clips; see docs/fine-tuning.md
    like: vlm
    defaults:
      vlm: {frames: 1, prompt: *happening, lead_in: ""}
      frames: *unshrunk
      search: {method: beam}
      training:
        vlm:
          xe: {learning_rate: 5.0e-4, warm_up: 0.3, batch_size: 10, captions_per_video: 5, epoch_captions: 5, agreement: 1, max_epochs: 3, average_last: 0.3}

table_definitions: # by name
  main:
    title: The two models # its heading
    kind: scores # or control; or tags: how well tags are predicted; or study: people choose between two rows
    metrics: &four_metrics [Bleu_4, METEOR, ROUGE_L, CIDEr] # for scores: any that the dataset scores
    # against_best: null # true: test rows without `against` against the leader on validation, or else the first
    # competitors: null # other methods' figures, by dataset and then by name
    # published_on: null # whose figures to quote. Without it, the dataset of this name, or of this format and number of test clips
    # pairs: null # for a study: how many clips people judge
    rows: # by experiment
      gfn:
        label: GFN # the row's name in the table
        published: # by dataset: the paper's figure (x 100), or null, for each of pycocoevalcap's `metrics`
          {msvd: [52.5, 34.1, 71.3, 88.7], msrvtt: [42.0, 28.2, 61.6, 48.7], activitynet: [5.0, 10.2, 22.9, 37.3]}
        # against: null # another row, for a paired test
        # misprint: null # by dataset: the metric whose published figure looks like one
      asgn:
        label: ASGN+LNA
        published: {msvd: [51.8, 33.3, 70.0, 77.6], msrvtt: [39.5, 27.4, 60.9, 46.5]}
  few-clips:
    title: Fine-tuning on few clips
    kind: scores
    metrics: *four_metrics
    rows:
      vlm-few: {label: SmolVLM2 fine-tuned, against: vlm-brief}
      vlm-brief: {label: SmolVLM2 as published, against: retrieval}
      retrieval: {label: Retrieval}
  control:
    title: Control over syntax
    kind: control
    rows: {gfn: {label: GFN}, gfn-control: {label: GFN trained to obey}}

  gfn-1:
    title: "GFN, Table 1: feature pairs and self-critical training"
    kind: scores
    metrics: [Bleu_1, Bleu_2, Bleu_3, Bleu_4, METEOR, ROUGE_L, CIDEr]
    rows:
      gfn-c3d-m: {label: GFN (C3D+M), against: gfn, published: {msrvtt: [78.5, 65.3, 52.6, 41.2, 27.7, 60.9, 46.7]}}
      gfn-i3d-m: {label: GFN (I3D+M), against: gfn, published: {msrvtt: [79.3, 65.8, 53.3, 41.7, 27.8, 61.2, 48.5]}}
      gfn-ir-c3d: {label: GFN (IR+C3D), against: gfn, published: {msrvtt: [79.2, 66.5, 53.7, 42.3, 28.1, 61.3, 48.6]}}
      gfn-ir-i3d: {label: GFN (IR+I3D), against: gfn, published: {msrvtt: [79.1, 66.0, 53.3, 42.0, 28.1, 61.1, 49.0]}}
      gfn: {label: GFN (IR+M), published: {msrvtt: [78.4, 66.1, 53.4, 42.0, 28.2, 61.6, 48.7]}}
      gfn-rl: {label: GFN RL (IR+M), against: gfn, published: {msrvtt: [81.2, 67.9, 53.8, 41.3, 28.7, 62.1, 53.4]}}
    competitors:
      msrvtt:
        SA (V+C3D): [82.3, 65.7, 49.7, 36.6, 25.9, null, null]
        M3 (V+C3D): [73.6, 59.3, 48.3, 38.1, 26.6, null, null]
        MA-LSTM (G+C3D+A): [null, null, null, 36.5, 26.5, 59.8, 41.0]
        VideoLab (R-152+C3D+A+Ca): [null, null, null, 39.1, 27.7, 60.6, 44.1]
        v2t_navigator (C3D+A+Ca): [null, null, null, 42.6, 28.8, 61.7, 46.7]
        M&M-TGM (IR+C3D+A): [null, null, null, 44.3, 29.4, null, 49.3]
        SibNet-DL (G): [null, null, null, 39.4, 26.9, 59.6, 45.3]
        SibNet (G): [null, null, null, 40.9, 27.5, 60.2, 47.5]
        MGSA (IR+C3D): [null, null, null, 42.4, 27.6, null, 47.5]
        MGSA (IR+C3D+A): [null, null, null, 45.4, 28.6, null, 50.1]
        PickNet (R-152+Ca): [null, null, null, 41.3, 27.7, 59.8, 44.1]
  gfn-2:
    title: "GFN, Table 2: comparison with other methods"
    kind: scores
    metrics: *four_metrics
    rows:
      gfn: {label: GFN (IR+M), published: {msvd: [52.5, 34.1, 71.3, 88.7]}}
      gfn-rl: {label: GFN RL (IR+M), against: gfn, published: {msvd: [53.9, 34.9, 72.1, 91.0]}}
    competitors:
      msvd:
        MA-LSTM (G+C3D): [52.3, 33.6, null, 70.4]
        LSTM-TSA IV (V+C3D): [52.8, 33.5, null, 74.0]
        SCN-LSTM (R-152+C3D): [50.2, 33.4, null, 77.0]
        M&M-TGM (IR+C3D+A): [48.8, 34.4, null, 80.5]
        SibNet-DL (G): [51.9, 33.1, 69.9, 81.9]
        SibNet (G): [54.2, 34.8, 71.7, 88.2]
  gfn-3:
    title: "GFN, Table 3: cross gating and POS guidance"
    kind: scores
    metrics: *four_metrics
    rows:
      encdec-f: {label: EncDec+F (IR+M), published: {msrvtt: [39.7, 26.8, 59.3, 45.4]}}
      encdec-cg: {label: EncDec+CG (IR+M), against: encdec-f, published: {msrvtt: [41.7, 27.9, 61.0, 48.4]}}
      gfn: {label: GFN (IR+M), against: encdec-cg, published: {msrvtt: [42.0, 28.2, 61.6, 48.7]}}
      encdec-f-i3d-m: {label: EncDec+F (I3D+M), published: {msrvtt: [39.7, 26.6, 58.8, 45.1]}}
      encdec-cg-i3d-m: {label: EncDec+CG (I3D+M), against: encdec-f-i3d-m, published: {msrvtt: [41.4, 27.7, 61.0, 47.7]}}
      gfn-i3d-m: {label: GFN (I3D+M), against: encdec-cg-i3d-m, published: {msrvtt: [41.7, 27.8, 61.2, 48.5]}}
  gfn-4:
    title: "GFN, Table 4: ways to fuse two streams"
    kind: scores
    metrics: *four_metrics
    rows:
      encdec-mcb: {label: MCB (IR+M), against: encdec-cg, published: {msrvtt: [41.2, 27.5, 60.6, 46.3]}}
      encdec-mlb: {label: MLB (IR+M), against: encdec-cg, published: {msrvtt: [41.4, 27.6, 60.9, 47.6]}}
      encdec-add: {label: Element-wise adding (IR+M), against: encdec-cg, published: {msrvtt: [40.2, 27.0, 60.2, 46.3]}}
      encdec-cg: {label: EncDec+CG (IR+M), published: {msrvtt: [41.7, 27.9, 61.0, 48.4]}}
  gfn-activitynet:
    title: "GFN, supplement: cross gating and POS guidance"
    kind: scores
    metrics: *four_metrics
    rows:
      encdec-f: {label: EncDec+F (IR+M), published: {activitynet: [4.4, 9.5, 20.2, 32.4]}}
      encdec-cg: {label: EncDec+CG (IR+M), against: encdec-f, published: {activitynet: [4.9, 9.8, 22.4, 36.7]}}
      gfn: {label: GFN (IR+M), against: encdec-cg, published: {activitynet: [5.0, 10.2, 22.9, 37.3]}}
      encdec-f-i3d-m: {label: EncDec+F (I3D+M), published: {activitynet: [4.6, 9.6, 21.0, 34.3]}}
      encdec-cg-i3d-m: {label: EncDec+CG (I3D+M), against: encdec-f-i3d-m, published: {activitynet: [5.0, 10.2, 22.9, 37.2]}}
      gfn-i3d-m: {label: GFN (I3D+M), against: encdec-cg-i3d-m, published: {activitynet: [5.0, 10.3, 23.0, 38.4]}}

  asgn-1:
    title: "ASGN, Table 1: guider, attention and self-critical training"
    kind: scores
    metrics: *four_metrics
    rows:
      asgn-plain:
        label: ASGN
        published: {msvd: [49.4, 32.5, 69.0, 73.3], msrvtt: [27.1, 26.6, 58.7, 43.9]}
        misprint: {msrvtt: Bleu_4}
      asgn-l: {label: ASGN+L, against: asgn-plain, published: {msvd: [50.1, 32.9, 69.9, 76.2], msrvtt: [39.1, 26.8, 59.5, 44.9]}}
      asgn-la: {label: ASGN+LA, against: asgn-l, published: {msvd: [51.4, 33.1, 69.6, 75.8], msrvtt: [38.4, 26.9, 60.2, 44.8]}}
      asgn: {label: ASGN+LNA, against: asgn-la, published: {msvd: [51.8, 33.3, 70.0, 77.6], msrvtt: [39.5, 27.4, 60.9, 46.5]}}
      asgn-rl: {label: ASGN+LNA (RL), against: asgn, published: {msvd: [52.1, 33.3, 70.3, 80.3], msrvtt: [40.5, 27.8, 61.5, 49.0]}}
  asgn-2:
    title: "ASGN, Table 2: the ensemble against other methods"
    kind: scores
    metrics: *four_metrics
    rows:
      asgn-ensemble: {label: ASGN+LNA (RL ensemble), published: {msvd: [54.7, 34.2, 71.7, 81.3]}}
    competitors:
      msvd:
        LSTM-I: [44.6, 29.7, null, null]
        HRNE: [43.8, 33.1, null, null]
        MA: [50.4, 31.8, null, 69.9]
        SCN: [51.1, 33.5, null, 77.7]
        TSA: [51.7, 34.0, null, 74.9]
        SA-LSTM: [52.3, 34.1, 69.8, 80.3]
        PickNet: [52.3, 33.3, 69.6, 76.5]
  asgn-3:
    title: "ASGN, Table 3: the ensemble against other methods"
    kind: scores
    metrics: *four_metrics
    rows:
      asgn-ensemble: {label: ASGN+LNA (RL ensemble), published: {msrvtt: [42.0, 28.2, 62.1, 50.5]}}
    competitors:
      msrvtt:
        VideoLAB: [39.1, 27.7, 60.6, 44.1]
        SA-LSTM: [39.1, 26.6, 59.3, 42.7]
        Weakly: [41.4, 28.3, 61.1, 48.9]
        CIDEnt-RL: [40.5, 28.4, 61.4, 51.7]
        HRL: [41.3, 28.7, 61.7, 48.0]
        PickNet: [41.3, 27.7, 59.8, 44.1]
  asgn-4:
    title: "ASGN, Table 4: which caption people find more relevant"
    kind: study
    pairs: 150
    rows:  # published: per cent preferred, per cent with no preference
      asgn-plain: {label: ASGN, published: {msvd: [25.3, 41.8]}}
      asgn-l: {label: ASGN+L, published: {msvd: [32.9, 41.8]}}
  asgn-5:
    title: "ASGN, Table 5: the tags that supervise the sentinel"
    kind: scores
    metrics: *four_metrics
    rows:
      asgn-aa: {label: A+A, against: asgn, published: {msvd: [48.9, 32.5, 69.5, 75.6]}}
      asgn-v: {label: V, against: asgn, published: {msvd: [50.6, 33.0, 69.9, 76.2]}}
      asgn-n: {label: "N", against: asgn, published: {msvd: [50.9, 33.0, 70.1, 77.3]}}
      asgn: {label: N+V, published: {msvd: [51.8, 33.3, 70.0, 77.6]}}
  asgn-figure-3:
    title: "ASGN, Figure 3: how well tags are predicted"
    kind: tags
    rows: {asgn: {label: ASGN+LNA}}
