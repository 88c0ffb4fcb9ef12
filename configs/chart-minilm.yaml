# The chart parser over a small English encoder, which two CPU cores train in minutes.
family: chart
model:
  encoder:
    pretrained: sentence-transformers/all-MiniLM-L6-v2
    layers: 0
    pretrained_dropout: 0.1
    piece_dropout: 0.07
    feature_dropout: 0.1
  loss: crf
  span_hidden: 192
  label_hidden: 192
  min_probability: 0.45  # A bracket raises the expected F1 if its chance is over half the F1.
optimiser:
  learning_rate: 1.5e-3
  pretrained_rate: 2.0e-4
  epsilon: 1.0e-8
  weight_decay: 0.05
  clip: 1.0
  warmup_steps: 200
batch_tokens: 1024
epochs: 8
eval_every: 2000
checkpoint_every: 2000
