# The biaffine parser over words and a character LSTM: any language, and no download.
family: biaffine
model:
  encoder:
    inputs: [words, chars]
    kind: lstm
    layers: 3
    dim: 384
    input_dim: 128
    char_dim: 32
    char_units: 64
    word_dropout: 0.33
    feature_dropout: 0.33
    residual_dropout: 0.33
  arc_hidden: 256
  label_hidden: 63
  scorer_dropout: 0.33
optimiser:
  learning_rate: 4.0e-3
  beta2: 0.95
  epsilon: 1.0e-8
  weight_decay: 0.05
  clip: 5.0
  warmup_steps: 100
batch_tokens: 1024
epochs: 25
eval_every: 2000
checkpoint_every: 2000
