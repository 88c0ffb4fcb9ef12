# Chen and Manning's greedy transition parser, with a small tagger: the fastest recipe.
family: arc-standard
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
  word_dropout: 0.2
  hidden_dropout: 0.3
optimiser:
  learning_rate: 3.0e-3
  epsilon: 1.0e-8
  weight_decay: 0.1
  clip: 5.0
  warmup_steps: 100
batch_tokens: 1024
epochs: 12
eval_every: 2000
checkpoint_every: 2000
