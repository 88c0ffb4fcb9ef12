# An RNNG on given trees, gold or induced, sized for a CPU. `urnng` can continue from it.
family: rnng
objective: supervised
model:
  dim: 96
  layers: 1
  parser_units: 96
  span_hidden: 64
  dropout: 0.1
  samples: 4
  vocabulary: 5000
data: {max_words: 35}
optimiser:
  learning_rate: 4.0e-3
  pretrained_rate: 4.0e-3  # Of the inference network.
  epsilon: 1.0e-8
  clip: 5.0
batch_sentences: 32
epochs: 2
log_every: 100
