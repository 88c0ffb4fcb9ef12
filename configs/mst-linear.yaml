# McDonald's linear parser over hashed features, with a small tagger. Only the tagger uses Adam.
family: linear
model:
  encoder:
    inputs: [words, affixes]
    kind: lstm
    layers: 1
    dim: 128
    input_dim: 64
    word_dropout: 0.4
    feature_dropout: 0.4
    residual_dropout: 0.4
  update: mira
optimiser:
  learning_rate: 5.0e-3
  epsilon: 1.0e-8
  weight_decay: 0.1
  clip: 5.0
  warmup_steps: 50
batch_tokens: 1024
epochs: 10
eval_every: 1000
checkpoint_every: 2000
