# The biaffine parser over XLM-R, which knows 100 languages.
family: biaffine
model:
  encoder:
    pretrained: FacebookAI/xlm-roberta-base
    layers: 0
    pretrained_dropout: 0.0
    feature_dropout: 0.1
  arc_hidden: 256
  label_hidden: 63
  scorer_dropout: 0.1
optimiser:
  learning_rate: 2.0e-3
  pretrained_rate: 1.0e-4
  epsilon: 1.0e-8
  weight_decay: 0.05
  clip: 1.0
  warmup_steps: 100
  warmup_share: 0.1
batch_tokens: 512
epochs: 10
eval_every: 2000
checkpoint_every: 2000
