family: seq2seq
model:
  encoder:
    inputs: [words, affixes]
    kind: lstm
    layers: 0
    input_dim: 128
    vocabulary: 20000
    word_dropout: 0.2
    feature_dropout: 0.2
  layers: 2
  dim: 128
  attention_dim: 32
  dropout: 0.1
  guide_weight: 0.3
  tag_weight: 0.5
optimiser:
  learning_rate: 6.0e-3
  beta2: 0.95
  epsilon: 1.0e-8
  weight_decay: 0.05
  clip: 1.0
  warmup_steps: 100
batch_tokens: 1024
epochs: 10
eval_every: 2000
checkpoint_every: 1000
