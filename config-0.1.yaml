# The defaults of release 0.1, where today's differ. They apply by themselves to a folder that 0.1
# filled, while `track_code` is false. Anywhere else, give this file first to --configfile.
presets:
  paper:
    gfn: {gate_dropout: null, state_dropout: null}
    training:
      gfn:
        pos: &paper {batches: null, patience_epochs: null, validate_every: 1000}
        xe: {<<: *paper, scheduled_sampling: null}
        scst: {<<: *paper, decay: null}
      asgn:
        pos: &sorted {batches: null}
        xe: {<<: *sorted, patience: 30}
        scst: *sorted
  light:
    gfn: {shortcuts: null, feature_shortcut: null}
    asgn: {sentinel: null, shortcuts: null}
    training:
      gfn:
        xe: &light
          learning_rate: 3.0e-3
          warm_up: null
          batch_size: 64
          batches: null
          captions_per_video: 4
          epoch_captions: null
          agreement: null
      asgn:
        xe: {<<: *light, learning_rate: 4.0e-3, max_epochs: 6}
experiment_definitions:
  gfn-control:
    architecture: {asked_share: null, tag_bias: null, contrast: null}
