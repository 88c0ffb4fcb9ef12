# The chart parser over roberta-base: more accurate than chart-minilm, and about six times slower.
# For other languages, set model.encoder.pretrained to a multilingual checkpoint.
family: chart
model:
  encoder:
    pretrained: FacebookAI/roberta-base
    layers: 0
    pretrained_dropout: 0.0
    feature_dropout: 0.1
  loss: crf
  span_hidden: 256
  label_hidden: 256
optimiser:
  learning_rate: 1.5e-3
  pretrained_rate: 6.0e-5
  epsilon: 1.0e-8
  weight_decay: 0.05
  clip: 1.0
  warmup_steps: 100
batch_tokens: 1024
epochs: 2
eval_every: 2000
