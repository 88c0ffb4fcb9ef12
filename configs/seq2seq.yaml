# Vinyals et al.'s parser, at a size that a laptop trains in half an hour. The affixes, the bias
# towards the next word and the tagger are not in the paper.
family: seq2seq
model:
  encoder:
    inputs: [words, affixes]
    kind: lstm
    layers: 0
    input_dim: 128
    vocabulary: 20000
    word_dropout: 0.25
    feature_dropout: 0.25
  layers: 2
  dim: 128
  attention_dim: 64
  dropout: 0.15
  next_word_bias: 6.0
  tag_weight: 0.5
optimiser:
  learning_rate: 6.0e-3
  beta2: 0.95
  epsilon: 1.0e-8
  weight_decay: 0.05
  clip: 1.0
  warmup_steps: 100
batch_tokens: 768
epochs: 15
eval_every: 5000
checkpoint_every: 1000
