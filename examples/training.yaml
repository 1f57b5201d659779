# Every setting of `dragoman train`. As it stands, it trains a small German-French model for five
# minutes. Paths are relative to the current folder. Defaults are in brackets.
#
#     dragoman train examples/training.yaml --corpus CORPUS --out run

corpora: [corpus]       # Made by `dragoman corpus prepare`, all with one vocabulary.
output: run             # The same command resumes whatever run is here.
directions: [de-fr]     # [all that the corpora have] Several targets make one <2xx> model.
language: null          # Instead of directions, for a network of kind language.
start_from: null        # A checkpoint to fine-tune. `network` may then be left out.
pretrained: null        # A stored OPUS-MT, M2M-100 or T5 to fine-tune, in place of `network`.
distillation: null      # Like {teachers: [run], share: 0.5, level: global, queue: 30000}.

network:                # Or only the name of a preset: `network: transformer-big`.
  preset: transformer-student  # [transformer-base] Gives the values that are left out below.
  kind: transformer     # transformer, msc, rnmt or language.
  encoder_layers: 4
  decoder_layers: 2
  width: 128
  feed_forward: 384
  heads: 4
  dropout: 0.1          # On the embeddings, and on what each part of a layer adds.
  attention_dropout: 0
  max_pieces: 512       # Longer pairs are passed over, and the model refuses longer input.

label_smoothing: 0.1    # [0.1, but 0 for a language model]

batches:
  pieces: 1800          # [4096] About this many in a batch, by each pair's longer side.
  per_step: null        # [one for each process] Batches in an update, over all processes.
  sorted_together: 16   # [32] More means less padding in attention, and less mixed batches.
  temperature: 1        # [1] A direction with n pairs is drawn as n ** (1 / temperature).
  real_weight: 1        # [1] How many times more often a real pair is drawn than a synthetic one.
  tag_back_translations: true  # [true] Their sources start with <BT>.

optimizer:
  kind: muon            # [adamw] Or adafactor, whose rate is a share of each weight's size.
  learning_rate: 0.012  # [0.0005] The peak, at the end of the warm-up.
  warmup_steps: 60      # [4000]
  schedule: linear      # [inverse-sqrt] Or constant. linear reaches zero as the run ends.
  betas: [0.9, 0.98]    # [0.9, 0.98] The first is also Muon's momentum.
  weight_decay: 0.1     # [0] Decoupled, and not on norms and biases.
  clip_norm: 1          # [1] null for none.

stop:                   # At the first of these. One of the first three is needed.
  steps: null
  epochs: null
  minutes: 5            # Over all resumptions. The last validation comes on top.
  patience: null        # Validations in a row that did not beat the best.

validation:
  every_steps: 200      # [2000] And at the end.
  metric: bleu          # [bleu] Or loss, which translates nothing.
  lines: 2000           # [2000] At most, of each validation set in each direction.
  beam_size: 1          # [1]
  average: 2            # [5] The best checkpoints to keep. Their mean wins if it scores higher.

hardware:
  device: auto          # [auto] cpu or cuda.
  precision: auto       # [auto] float32, bfloat16 or float16. auto is half precision on a GPU.
  processes: 1          # [1] Each with its own GPU, or with a share of the cores.
  threads: null         # [each process's share of the cores, at most OMP_NUM_THREADS]

save_minutes: 1         # [10] The most work that a killed run loses.
seed: 1                 # [1]
