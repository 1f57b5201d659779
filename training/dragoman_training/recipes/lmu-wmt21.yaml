description: LMU's WMT21 system, one model for 30 directions, at the paper's size. For eight GPUs.

parameters:
  data: null
  name: lmu-wmt21
  licence: unknown
  languages: [en, hr, hu, et, sr, mk]
  text:
    train: ["${data}/parallel/*/*/train"]  # By source and pair, like WikiMatrix/en-hr/train.hr
    monolingual: ["${data}/wikipedia/mono"]
    validation: ${data}/flores/dev
    test: ${data}/flores/devtest
    exclude: []
    select: [CCAligned, MultiCCAligned, WikiMatrix]
  cleaning: {truecase: true}
  vocabulary: {size: 133000, sample_lines: 10000000}

  # The directions that bilingual models cover, a model for each of `pairs`, and what it learns.
  sample: &all
    [en-hr, en-hu, en-et, en-sr, en-mk, hr-en, hr-hu, hr-et, hr-sr, hr-mk,
     hu-en, hu-hr, hu-et, hu-sr, hu-mk, et-en, et-hr, et-hu, et-sr, et-mk,
     sr-en, sr-hr, sr-hu, sr-et, sr-mk, mk-en, mk-hr, mk-hu, mk-et, mk-sr]
  pairs: *all
  learnt: ["${pair}"]

  network: transformer-big
  batches: {pieces: 4096}
  optimizer: {learning_rate: 0.0003, warmup_steps: 4000}
  stop: {steps: 500000, patience: 10}
  validation: {every_steps: 5000}
  hardware: {processes: 8}
  save_minutes: 10
  bilingual:
    batches: ${batches}
    stop: {steps: 100000, patience: 10}
    trials: 4
    space:
      optimizer.learning_rate: {low: 0.0001, high: 0.001, log: true}
      network.dropout: [0.1, 0.2, 0.3]
  back_translation: {beam_size: 5, lines: null}
  augmented: {start_from: null, optimizer: "${optimizer}", stop: "${stop}"}  # Systems 5 to 8.

  decoding: {beam_size: 5, length_penalty: 1.7, exhaustive: true}
  metrics:
    spbleu: ${data}/flores/sacrebleu_tokenizer_spm.model
    bertscore: google-bert/bert-base-multilingual-cased
  controls: {bilingual: [], multilingual: []}  # Further rows, after systems 2 and 4.
  multilingual:
    - {name: 3 multilingual whole, models: ["${export-multilingual-whole}"], decoding: "${decoding}"}
    - {name: 4 multilingual select, models: ["${export-multilingual-select}"], decoding: "${decoding}"}
    - ${controls.multilingual}
    - {name: 5 + BT by multilingual, models: ["${export-bt-multilingual}"], decoding: "${decoding}"}
    - {name: 6 + BT by bilingual, models: ["${export-bt-bilingual}"], decoding: "${decoding}"}
    - {name: 7 + KD batch, models: ["${export-kd-batch}"], decoding: "${decoding}"}
    - {name: 8 + KD global, models: ["${export-kd-global}"], decoding: "${decoding}"}

stages:
  corpus-whole:
    prepare:
      languages: ${languages}
      train: ${text.train}
      monolingual: ${text.monolingual}
      validation: ["${text.validation}"]
      test: ["${text.test}"]
      exclude: ${text.exclude}
      cleaning: ${cleaning}
      vocabulary: ${vocabulary}
  corpus-select:
    prepare:
      extends: ${corpus-whole}
      languages: ${languages}
      train: ${text.train}
      select: ${text.select}
      cleaning: ${cleaning}
      validation: ["${text.validation}"]

  multilingual-${part}:
    for: {part: [whole, select]}
    train: &training
      corpora: ["${corpus-${part}}"]
      network: ${network}
      batches: ${batches}
      optimizer: ${optimizer}
      stop: ${stop}
      validation: ${validation}
      hardware: ${hardware}
      save_minutes: ${save_minutes}
  bilingual-${part}-${pair}:
    for: {part: [whole, select], pair: "${pairs}"}
    search:
      <<: *training
      directions: ${learnt}
      batches: ${bilingual.batches}
      stop: ${bilingual.stop}
      trials: ${bilingual.trials}
      space: ${bilingual.space}

  back-translated-${by}:
    for: {by: [multilingual, bilingual]}
    back-translate:
      corpora: ["${corpus-whole}"]
      models: ${${by}-select*}
      directions: ${sample}
      beam_size: ${back_translation.beam_size}
      lines: ${back_translation.lines}
  bt-${by}:
    for: {by: [multilingual, bilingual]}
    train: &augmented
      <<: *training
      corpora: ["${corpus-select}", "${back-translated-${by}}"]
      start_from: ${augmented.start_from}
      optimizer: ${augmented.optimizer}
      stop: ${augmented.stop}
  kd-${level}:
    for: {level: [batch, global], by: [bilingual]}
    train:
      <<: *augmented
      distillation: {teachers: ["${bt-bilingual}"], level: "${level}"}

  export-${run}:
    for: {run: [multilingual-whole, multilingual-select, bt-multilingual, bt-bilingual, kd-batch, kd-global]}
    export: {checkpoints: ["${${run}}"], name: "${name}-${run}", licence: "${licence}"}
  export-bilingual-${part}-${pair}:
    for: {part: [whole, select], pair: "${pairs}"}
    export: {checkpoints: ["${bilingual-${part}-${pair}}"], name: "${name}-${part}-${pair}", licence: "${licence}"}
  routes:
    route: {languages: "${languages}", forward: ["${export-kd-global}"], decoding: "${decoding}"}

  scores:
    evaluate:
      test: ${text.test}
      directions: ${sample}
      spbleu: ${metrics.spbleu}
      bertscore: ${metrics.bertscore}
      baseline: previous
      systems:
        - {name: 1 bilingual whole, models: "${export-bilingual-whole-*}", decoding: "${decoding}"}
        - {name: 2 bilingual select, models: "${export-bilingual-select-*}", decoding: "${decoding}"}
        - ${controls.bilingual}
        - ${multilingual}
  curves:
    curves: {runs: ["${multilingual-*}", "${bt-*}", "${kd-*}", "${bilingual-select-*}"]}
