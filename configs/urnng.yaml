# An RNNG from plain text, sized for a CPU. To continue from `rnng` instead, add:
#   --start_from DIR --model.warmup_sentences 0 --optimiser.learning_rate 5e-4
family: rnng
objective: unsupervised
model:
  dim: 96
  layers: 1
  parser_units: 96
  span_hidden: 64
  dropout: 0.1
  samples: 4
  vocabulary: 5000
  warmup_sentences: 20000
data: {min_words: 3, max_words: 22}
optimiser:
  learning_rate: 4.0e-3
  pretrained_rate: 2.0e-4  # Of the inference network.
  epsilon: 1.0e-8
  clip: 5.0
batch_sentences: 16
epochs: 1
log_every: 100
