# Vinyals et al.'s parser at its published size, with no extra input or loss. For their word2vec
# start, add --model.encoder.vectors FILE. The optimiser and the schedule are ours.
family: seq2seq
model:
  encoder:
    inputs: [words]
    kind: lstm
    layers: 0
    input_dim: 512
    vocabulary: 90000
    word_dropout: 0.0
  layers: 3
  dim: 256
  attention_dim: 256
  dropout: 0.3
optimiser:
  learning_rate: 2.0e-3
  epsilon: 1.0e-8
  clip: 1.0
batch_tokens: 2048
epochs: 60
eval_every: 2000
checkpoint_every: 2000
