description: German-French and French-German models from Multi30k, in 15 minutes on two cores.

parameters:
  directions: [de-fr, fr-de]
  stop: {minutes: 13.75}

stages:
  data:
    download: {dataset: multi30k}

  corpus:
    prepare:
      languages: [de, fr]
      train: ["${data}/train"]
      validation: ["${data}/val"]
      test: ["${data}/test2016"]
      vocabulary: {size: 4000}

  train-${direction}:
    for: {direction: "${directions}"}
    train:
      corpora: ["${corpus}"]
      directions: ["${direction}"]
      network: {encoder_layers: 4, decoder_layers: 2, width: 128, feed_forward: 384, heads: 4}
      batches: {pieces: 1800, sorted_together: 16}
      optimizer:
        kind: muon
        learning_rate: 0.01
        warmup_steps: 60
        schedule: linear
        weight_decay: 0.1
      stop: ${stop}
      # The rate falls to zero, so the last weights are the best, and time goes into them alone.
      validation: {every_steps: 1000, metric: loss, average: 1}
      save_minutes: 1

  export-${direction}:
    for: {direction: "${directions}"}
    export:
      checkpoints: ["${train-${direction}}"]
      name: quickstart-${direction}
      licence: non-commercial, as Multi30k is

  routes:
    route:
      directions: ${directions}
      forward: ${export-*}
      reverse: ${export-*}
      tune_on: ${data}/val
      decoding: {beam_size: 4, length_penalty: 1.3}

  scores:
    evaluate:
      test: ${data}/test2016
      directions: ${directions}
      systems:
        - {name: balanced, routes: ["${routes}"]}
        - {name: best, routes: ["${routes}"], quality: best}
