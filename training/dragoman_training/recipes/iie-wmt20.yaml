description: IIE's WMT20 system for German and French, at the paper's size. For eight GPUs.

parameters:
  data: null
  name: iie-wmt20
  licence: unknown
  languages: [de, fr]
  directions: [de-fr, fr-de]
  text:
    train: ["${data}/parallel/*"]
    monolingual: {de: ["${data}/newscrawl/mono.de"], fr: ["${data}/newscrawl/mono.fr"]}
    validation: ${data}/dev08-14
    test: ${data}/newstest2019
    domain: ["${data}/dev08-14"]  # What selection looks for.
  cleaning: {}
  vocabulary: {size: 32000}
  keep: {pairs: 10000000, monolingual: {de: 18000000, fr: 18000000}, in_domain: 100000}

  others: [base, big, rnmt]
  members: [msc, "${others}"]
  served: ["${member-base-*}", "${member-big-*}"]  # Those that CTranslate2 can run.
  networks: {msc: msc-48, base: transformer-base, big: transformer-big, rnmt: rnmt-plus, language: language-base}

  rounds: 3
  back_translation: {entropy: 2.5, samples: 3, lines: null}
  distillation: {beam_size: 4, lines: null, min_bleu: 30}
  batches: {pieces: 4096, per_step: 16, tag_back_translations: false}
  optimizers:
    first: {learning_rate: 0.0007, warmup_steps: 4000}
    later: &later {learning_rate: 0.0003, warmup_steps: 4000}
    distilled: *later
    last: {learning_rate: 0.00005, warmup_steps: 10, schedule: linear}
  stops:
    first: &long {steps: 200000, patience: 10}
    round: *long
    others: *long
    distilled: *long
    fine_tuned: {epochs: 1}
    language: *long
  validation: {every_steps: 2000}
  hardware: {processes: 8}
  save_minutes: 10
  decoding: {beam_size: 5, n_best: 50, exhaustive: true}

stages:
  pairs-clean:
    prepare:
      languages: ${languages}
      train: ${text.train}
      validation: ["${text.validation}"]
      test: ["${text.test}"]
      cleaning: ${cleaning}
      vocabulary: ${vocabulary}
  corpus:
    select: {corpora: ["${pairs-clean}"], in_domain: "${text.domain}", keep: "${keep.pairs}"}
  clean-${language}:
    for: {language: "${languages}"}
    prepare:
      extends: ${pairs-clean}
      languages: ${languages}
      monolingual: ${text.monolingual.${language}}
      cleaning: ${cleaning}
  monolingual-${language}:
    for: {language: "${languages}"}
    select:
      corpora: ["${clean-${language}}"]
      in_domain: ${text.domain}
      keep: ${keep.monolingual.${language}}

  msc-0-${pair}:
    for: {pair: "${directions}"}
    train: &training
      corpora: ["${corpus}"]
      directions: ["${pair}"]
      network: ${networks.msc}
      batches: ${batches}
      optimizer: ${optimizers.first}
      stop: ${stops.first}
      validation: ${validation}
      hardware: ${hardware}
      save_minutes: ${save_minutes}

  back-translated-${round}:
    for: {round: "${rounds}"}
    back-translate:
      corpora: ${monolingual-*}
      models: ${msc-${round.previous}-*}
      method: controllable
      entropy: ${back_translation.entropy}
      samples: ${back_translation.samples}
      lines: ${back_translation.lines}
      seed: ${round}
  msc-${round}-${pair}:
    for: {round: "${rounds}", pair: "${directions}"}
    train:
      <<: *training
      corpora: ["${corpus}", "${back-translated-${round}}"]
      start_from: ${msc-${round.previous}-${pair}}
      optimizer: ${optimizers.later}
      stop: ${stops.round}
  ${member}-${rounds}-${pair}:
    for: {member: "${others}", pair: "${directions}"}
    train:
      <<: *training
      corpora: ["${corpus}", "${back-translated-${rounds}}"]
      network: ${networks.${member}}
      stop: ${stops.others}

  taught-by-${member}:
    for: {member: "${members}"}
    distil:
      corpora: ["${corpus}", "${monolingual-*}"]
      models: ${${member}-${rounds}-*}
      beam_size: ${distillation.beam_size}
      lines: ${distillation.lines}
      min_bleu: ${distillation.min_bleu}
  distilled-${member}-${pair}:
    for: {member: "${members}", pair: "${directions}"}
    train: &continued
      <<: *training
      corpora: ["${corpus}", "${back-translated-${rounds}}", "${taught-by-* except taught-by-${member}}"]
      network: ${networks.${member}}
      start_from: ${${member}-${rounds}-${pair}}
      optimizer: ${optimizers.distilled}
      stop: ${stops.distilled}

  in-domain:
    select:
      corpora: ["${corpus}", "${back-translated-${rounds}}"]
      in_domain: ${text.domain}
      keep: ${keep.in_domain}
  fine-tuned-${member}-${pair}:
    for: {member: "${members}", pair: "${directions}"}
    train:
      <<: *continued
      corpora: ["${in-domain}"]
      start_from: ${distilled-${member}-${pair}}
      optimizer: ${optimizers.last}
      stop: ${stops.fine_tuned}
  language-${language}:
    for: {language: "${languages}"}
    train:
      <<: *training
      corpora: ["${corpus}", "${monolingual-${language}}"]
      directions: []
      language: ${language}
      network: ${networks.language}
      stop: ${stops.language}

  export-${run}-${pair}:
    for: {run: [msc-0, "msc-${rounds}"], pair: "${directions}"}
    export: {checkpoints: ["${${run}-${pair}}"], name: "${name}-${run}-${pair}", licence: "${licence}"}
  ensemble-${run}-${pair}:
    for: {run: [distilled, fine-tuned], pair: "${directions}"}
    export: {checkpoints: "${${run}-*-${pair}}", name: "${name}-${run}-${pair}", licence: "${licence}"}
  member-${member}-${pair}:
    for: {member: "${members}", pair: "${directions}"}
    export: {checkpoints: ["${fine-tuned-${member}-${pair}}"], name: "${name}-${member}-${pair}", licence: "${licence}"}
  export-language-${language}:
    for: {language: "${languages}"}
    export: {checkpoints: ["${language-${language}}"], name: "${name}-${language}", licence: "${licence}"}

  reranked:
    tune: &reranking
      directions: ${directions}
      forward: ${ensemble-fine-tuned-*}
      reverse: ${ensemble-fine-tuned-*}
      language_model: ${export-language-*}
      tune_on: ${text.validation}
      decoding: ${decoding}
  routes:
    route: {<<: *reranking, forward: "${served}", reverse: "${served}"}

  scores:
    evaluate: &scores
      test: ${text.test}
      directions: ${directions}
      baseline: previous
      systems:
        - {name: MSC, models: "${export-msc-0-*}", decoding: "${decoding}"}
        - {name: + iterative BT, models: "${export-msc-${rounds}-*}", decoding: "${decoding}"}
        - {name: + KD and ensemble, models: "${ensemble-distilled-*}", decoding: "${decoding}"}
        - &per-step {name: + fine-tuning, models: "${ensemble-fine-tuned-*}", decoding: "${decoding}"}
        - {name: + reranking, routes: ["${reranked}"], quality: best}
        - {name: on CTranslate2, routes: ["${routes}"], quality: best}
  scores-ensembles:
    evaluate:
      <<: *scores
      systems:
        - {<<: *per-step, name: per step}
        - {name: pooled, models: "${member-*}", decoding: {n_best: "${decoding.beam_size}", exhaustive: true}}
  curves:
    curves: {runs: ["${*-[0-9]-* except export-*}", "${distilled-*}", "${fine-tuned-*}", "${language-*}"]}
