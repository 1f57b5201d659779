extends: lmu-wmt21
description: LMU's WMT21 system on a million pairs of software messages, for two cores.

parameters:
  name: lmu-small
  licence: research only, as parts of its text are
  text:
    train: ["${data}/six/*/*/train"]
    monolingual: ["${data}/six/mono/*/mono"]
    validation: ${data}/six/val
    test: ${data}/six/test
    exclude: ["${data}/flores/dev"]
    select: [gnome, kde, libreoffice, mediawiki, apps]
  vocabulary: {size: 6000, sample_lines: 300000}

  # The pairs of the paper's best and worst directions, and one with little text.
  sample: [en-sr, sr-en, hr-hu, hu-hr, et-mk, mk-et]
  pairs: [en-sr, hr-hu, et-mk]
  learnt: ["${pair}", "${pair.reversed}"]

  network: {encoder_layers: 4, decoder_layers: 2, width: 128, feed_forward: 384, heads: 4, dropout: 0}
  batches: {pieces: 2400, temperature: 5}
  optimizer: &muon {kind: muon, learning_rate: 0.008, warmup_steps: 60, schedule: linear, weight_decay: 0.05}
  stop: {steps: 3200, patience: null}
  validation: {every_steps: 800, metric: loss, average: 1, lines: 100}
  hardware: {processes: 1}
  save_minutes: 1
  bilingual: {batches: {pieces: 1600}, stop: {steps: 650, patience: null}, trials: 1}
  # In all, a bilingual model sees twice as much of its pair as the multilingual one does.
  longer:
    optimizer: {<<: *muon, learning_rate: 0.006}
    multilingual: {batches: {pieces: 3600, temperature: 5}, stop: {steps: 9500, patience: null}}
    bilingual: {batches: "${batches}", stop: {steps: 2000, patience: null}}
  back_translation: {beam_size: 2, lines: 5000}
  augmented:
    start_from: ${longer-multilingual}
    optimizer: {<<: *muon, learning_rate: 0.0004, warmup_steps: 20}  # At 0.003, the validation loss rises.
    stop: {steps: 400}

  decoding: {beam_size: 4, length_penalty: 1}
  metrics: {spbleu: null, bertscore: null}
  controls:
    bilingual: [{name: 2 trained longer, models: "${export-longer-*}", decoding: "${decoding}"}]
    multilingual: [{name: 4 trained longer, models: ["${export-trained-on}"], decoding: "${decoding}"}]

stages:
  # There is no time to train every system at length, so only the better two of the first four go on.
  longer-multilingual:
    cores: all
    train: &longer
      corpora: ["${corpus-select}"]
      start_from: ${multilingual-select}
      batches: ${longer.multilingual.batches}
      optimizer: ${longer.optimizer}
      stop: ${longer.multilingual.stop}
      validation: ${validation}
      save_minutes: ${save_minutes}
  longer-bilingual-${pair}:
    for: {pair: "${pairs}"}
    train:
      <<: *longer
      directions: ${learnt}
      start_from: ${bilingual-select-${pair}}
      batches: ${longer.bilingual.batches}
      stop: ${longer.bilingual.stop}
  export-longer-${pair}:
    for: {pair: "${pairs}"}
    export: {checkpoints: ["${longer-bilingual-${pair}}"], name: "${name}-longer-${pair}", licence: "${licence}"}
  back-translated-${by}:
    back-translate: {models: "${longer-${by}*}"}

  # As many further steps as systems 5 to 8 take, with nothing new in them.
  trained-on:
    train:
      <<: *longer
      start_from: ${augmented.start_from}
      batches: ${batches}
      optimizer: ${augmented.optimizer}
      stop: ${augmented.stop}
  export-trained-on:
    export: {checkpoints: ["${trained-on}"], name: "${name}-trained-on", licence: "${licence}"}

  curves:
    curves: {runs: ["${multilingual-*}", "${bilingual-select-*}", "${longer-*}", "${bt-*}", "${kd-*}"]}
  scores-all:
    evaluate: &all
      test: ${text.test}
      languages: ${languages}
      lines: 250
      baseline: previous
      systems: ${multilingual}
  scores-flores:
    evaluate:
      <<: *all
      test: ${data}/flores/dev
      systems: [{name: 8 + KD global, routes: ["${routes}"]}]
