# Kitaev and Klein (2018) as published: factored self-attention over words and a character LSTM,
# with the margin loss and no pretrained model. Run whole, it needs an accelerator.
family: chart
model:
  encoder:
    inputs: [words, chars]
    kind: factored
    layers: 8
    dim: 1024
    heads: 8
    head_dim: 64
    feed_forward: 2048
  loss: margin
  label_hidden: 250
optimiser:
  learning_rate: 8.0e-4
  warmup_steps: 160
  schedule: plateau
  patience: 20
# About 250 Penn Treebank sentences a step, and four evaluations an epoch of that treebank.
batch_tokens: 7000
eval_every: 40
stop_after: 72
epochs: 150
