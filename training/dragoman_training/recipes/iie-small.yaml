extends: iie-wmt20
description: IIE's WMT20 system on Multi30k, for two cores.

parameters:
  name: iie-small
  licence: non-commercial, as Multi30k is
  text:
    train: ["${data}/multi30k/train"]
    monolingual: {de: ["${data}/multi30k/mono.de.gz"], fr: ["${data}/defr/mono/*/mono.fr.gz"]}
    validation: ${data}/multi30k/val
    test: ${data}/multi30k/test2016
    domain: ["${data}/multi30k/train"]
  vocabulary: {size: 4000}
  # The German text is captions. Little of the French is like them.
  keep: {monolingual: {de: 100000, fr: 15000}, in_domain: 32000}

  others: [base, big]
  networks:
    msc: {kind: msc, encoder_layers: 4, decoder_layers: 2, width: 128, feed_forward: 256, heads: 4}
    base: {encoder_layers: 4, decoder_layers: 3, width: 128, feed_forward: 384, heads: 4, dropout: 0.15}
    big: {encoder_layers: 4, decoder_layers: 3, width: 160, feed_forward: 480, heads: 5, dropout: 0.15}
    language: {kind: language, decoder_layers: 2, width: 128, feed_forward: 384, heads: 4}

  rounds: 2
  back_translation: {samples: 1, lines: 60000}
  distillation: {beam_size: 2, lines: 10000}
  batches: {pieces: 1800, per_step: null, sorted_together: 16, real_weight: 3, tag_back_translations: true}
  optimizers:
    first: &muon {kind: muon, learning_rate: 0.01, warmup_steps: 60, schedule: linear, weight_decay: 0.1}
    later: {<<: *muon, learning_rate: 0.005, warmup_steps: 30}
    distilled: {<<: *muon, learning_rate: 0.002, warmup_steps: 10}
    last: {<<: *muon, learning_rate: 0.001, warmup_steps: 10}
  stops:
    first: {steps: null, patience: null, epochs: 8}
    round: {steps: 900, patience: null}
    others: {steps: 5200, patience: null}
    distilled: {steps: 200, patience: null}
    language: {steps: 1200, patience: null}
  validation: {every_steps: 500, metric: loss, average: 1}
  hardware: {processes: 1}
  save_minutes: 1
  decoding: {n_best: 16, length_penalty: 1.3}
