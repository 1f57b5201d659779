description: Fine-tunes a stored model on your text, and distils a student. `dragoman adapt` fills it in.

parameters:
  model: null
  direction: null
  pairs: null
  taught: ["${corpus}"]
  name: adapted
  licence: unknown
  languages: ["${direction.source}", "${direction.target}"]
  validation: ${held-out}/validation
  test: ${held-out}/test
  exclude: []
  # A model must learn from text as it will be sent, so nothing is normalised.
  cleaning: {normalize_punctuation: false}
  minutes: 30

  fine_tuning:
    batches: {pieces: 768}
    optimizer: {kind: adafactor, learning_rate: 0.004, warmup_steps: 10, schedule: linear}
    stop: {epochs: 3, minutes: "${minutes}"}
    validation: {every_steps: 100, metric: loss, lines: 200, average: 1}
  distillation: {teacher: "${fine-tuned}", beam_size: 2, lines: 1000000}
  student_training:
    vocabulary: {size: 4000}
    network: {encoder_layers: 4, decoder_layers: 2, width: 128, feed_forward: 384, heads: 4}
    batches: {pieces: 1800, sorted_together: 16}
    optimizer: {kind: muon, learning_rate: 0.01, warmup_steps: 60, schedule: linear, weight_decay: 0.1}
    stop: {epochs: 30, minutes: "${minutes}"}
    validation: {every_steps: 500, metric: loss, average: 1}
  hardware: {}

  systems:
    - {name: original, models: ["${model}"]}
    - {name: fine-tuned, models: ["${fine-tuned}"]}
    - {name: student, models: ["${student}"], decoding: {beam_size: 1}}

stages:
  held-out:
    hold-out: {languages: "${languages}", text: "${pairs}", cleaning: "${cleaning}"}
  corpus:
    prepare:
      languages: ${languages}
      train: ${pairs}
      validation: ["${validation}"]
      test: ["${test}"]
      exclude: ${exclude}
      cleaning: ${cleaning}
      vocabulary: {size: 8000, sample_lines: 100000}

  fine-tune:
    train:
      pretrained: ${model}
      corpora: ["${corpus}"]
      directions: ["${direction}"]
      batches: ${fine_tuning.batches}
      optimizer: ${fine_tuning.optimizer}
      stop: ${fine_tuning.stop}
      validation: ${fine_tuning.validation}
      hardware: ${hardware}
      save_minutes: 3
  fine-tuned:
    import: {origin: "${fine-tune}/model", name: "${name}", directions: ["${direction}"]}

  distilled:
    distil:
      corpora: ${taught}
      models: ["${distillation.teacher}"]
      directions: ["${direction}"]
      beam_size: ${distillation.beam_size}
      lines: ${distillation.lines}
  student-corpus:
    merge: {corpora: ["${corpus}", "${distilled}"], vocabulary: "${student_training.vocabulary}"}
  train-student:
    train:
      corpora: ["${student-corpus}"]
      directions: ["${direction}"]
      network: ${student_training.network}
      batches: ${student_training.batches}
      optimizer: ${student_training.optimizer}
      stop: ${student_training.stop}
      validation: ${student_training.validation}
      hardware: ${hardware}
      save_minutes: 1
  student:
    export: {checkpoints: ["${train-student}"], name: "${name}-student", licence: "${licence}"}

  scores:
    cores: all
    evaluate: {test: "${test}", directions: ["${direction}"], systems: "${systems}", speed: true}
