# Unsupervised parsing by constituency tests, sized for two CPU cores. The data are plain text.
family: tests
model:
  encoder:
    pretrained: distilbert/distilroberta-base
    lora_rank: 32
    dropout: 0.0
  int8: true
  gradient_tests: 40
  group: 1
data:
  min_words: 5
  dev_max_words: 16  # Parsing is slow, and dev trees are only there to be watched.
  dev_sentences: 50
optimiser:
  beta2: 0.99
  epsilon: 1.0e-6
  clip: 1.0
epochs: 1
stages:
  real-fake:
    objective: real_fake
    data: {max_words: 28, sentences: 44000}
    optimiser: {learning_rate: 5.0e-4, warmup_steps: 100}
    batch_sentences: 32
    eval_every: 100000
    checkpoint_every: 500
  refine:
    objective: refine
    start_from: real-fake
    data: {max_words: 14, sentences: 660}
    optimiser: {learning_rate: 2.0e-4, warmup_steps: 10}
    batch_sentences: 6
    log_every: 10
    checkpoint_every: 50
