# An RNNG from plain text at the sizes of Kim et al. (2019). To continue from `rnng-paper`, add:
#   --start_from DIR --model.warmup_sentences 0 --model.freeze_parser false --epochs 10
#   --optimiser.learning_rate 1e-4
family: rnng
objective: unsupervised
model:
  warmup_sentences: 80000  # Two epochs of the Penn Treebank.
  freeze_parser: true
data: {min_words: 2}
optimiser:
  learning_rate: 1.0e-3
  pretrained_rate: 1.0e-4  # Of the inference network.
  epsilon: 1.0e-8
  clip: 5.0
batch_sentences: 16
epochs: 18
eval_every: 2500
checkpoint_every: 2500
