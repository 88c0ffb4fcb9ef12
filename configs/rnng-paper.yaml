# An RNNG on given trees at the sizes of Kim et al. (2019), which are the family's defaults.
family: rnng
objective: supervised
model: {layers: 2}
optimiser:
  learning_rate: 1.0e-3
  pretrained_rate: 1.0e-4  # Of the inference network.
  epsilon: 1.0e-8
  clip: 5.0
batch_sentences: 16
epochs: 18
eval_every: 2500
checkpoint_every: 2500
