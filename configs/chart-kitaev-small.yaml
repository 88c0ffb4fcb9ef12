# chart-kitaev at a size that a laptop trains in minutes.
family: chart
model:
  encoder:
    inputs: [words, chars]
    kind: factored
    layers: 3
    dim: 256
    heads: 4
    head_dim: 64
    feed_forward: 512
    char_dim: 32
    char_units: 48
    word_dropout: 0.3
    feature_dropout: 0.1
    attention_dropout: 0.0
    residual_dropout: 0.1
    relu_dropout: 0.0
  loss: margin
  label_hidden: 128
optimiser:
  learning_rate: 2.0e-3
  clip: 1.0
  warmup_steps: 200
batch_tokens: 1024
epochs: 8
eval_every: 2000
checkpoint_every: 2000
