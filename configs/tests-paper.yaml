# Constituency tests as Cao, Kitaev and Klein (2020) ran them, for an accelerator.
family: tests
model:
  encoder:
    pretrained: FacebookAI/roberta-base
    tune: all
    dropout: 0.1
  gradient_tests: 16
  group: 4
data:
  max_words: 40
  dev_max_words: 40
optimiser:
  learning_rate: 3.0e-5
  pretrained_rate: 3.0e-5
  beta2: 0.999
  epsilon: 1.0e-6
  schedule: constant
batch_sentences: 32
epochs: 1
stages:
  real-fake:
    objective: real_fake
    data: {min_words: 8, sentences: 2000000}
    optimiser: {warmup_steps: 6250, warmup_share: 0.1}
    eval_every: 20000
    checkpoint_every: 5000
  refine:
    objective: refine
    start_from: real-fake
    data: {sentences: 5000}
    optimiser: {warmup_steps: 0}
    log_every: 5
    checkpoint_every: 20
