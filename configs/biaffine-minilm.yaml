# The biaffine parser over a small English encoder, which two CPU cores train in minutes.
family: biaffine
model:
  encoder:
    pretrained: sentence-transformers/all-MiniLM-L6-v2
    layers: 0
    pretrained_dropout: 0.1
    piece_dropout: 0.07
    feature_dropout: 0.1
    int8: true
  arc_hidden: 256
  label_hidden: 63
  scorer_dropout: 0.1
optimiser:
  learning_rate: 2.0e-3
  pretrained_rate: 2.5e-4
  epsilon: 1.0e-8
  weight_decay: 0.05
  clip: 1.0
  warmup_steps: 200
batch_tokens: 1024
epochs: 8
eval_every: 4000
checkpoint_every: 1500
