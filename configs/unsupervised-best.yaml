# From plain text to the one-pass parser `en-unsup`, with no gold tree. Constituency tests teach a
# first student on short sentences; its spans are averaged with those of two grammars, which err in
# other places; and the average teaches a student, whose spans join the next average.
family: spans
model:
  encoder:
    pretrained: sentence-transformers/all-MiniLM-L6-v2
    layers: 0
    lora_rank: 32
    piece_dropout: 0.1
    feature_dropout: 0.1
    int8: true
optimiser: {epsilon: 1.0e-8, clip: 1.0}
checkpoint_every: 500
stages:
  # These two are the recipe tests-cpu, and give `en-tests`.
  real-fake: &tests
    family: tests
    objective: real_fake
    model:
      encoder: {pretrained: distilbert/distilroberta-base, lora_rank: 32, dropout: 0.0}
      int8: true
      gradient_tests: 40
      group: 1
    data: {min_words: 5, max_words: 28, sentences: 44000, dev_max_words: 16, dev_sentences: 50}
    optimiser: {learning_rate: 5.0e-4, warmup_steps: 100, beta2: 0.99, epsilon: 1.0e-6}
    batch_sentences: 32
    epochs: 1
    eval_every: 100000
  refine:
    <<: *tests
    objective: refine
    start_from: real-fake
    data: {min_words: 5, max_words: 14, sentences: 660, dev_max_words: 16, dev_sentences: 50}
    optimiser: {learning_rate: 2.0e-4, warmup_steps: 10, beta2: 0.99, epsilon: 1.0e-6}
    batch_sentences: 6
    checkpoint_every: 50
  short:
    kind: annotate
    start_from: refine
    pruned: true
    data: {min_words: 8, max_words: 16, sentences: 640}
  tests-student:
    data: {from_stage: short}
    optimiser: {weight_decay: 0.05, warmup_steps: 30}
    batch_tokens: 320
    max_steps: 150

  pcfg: &pcfg  # The recipe pcfg-neural.
    family: pcfg
    objective: likelihood
    model: {dim: 128}
    precision: float32
    data: {min_words: 3, max_words: 26}
    optimiser: {learning_rate: 3.0e-3, beta1: 0.75, beta2: 0.999, clip: 3.0}
    batch_sentences: 16
    max_steps: 9000
    eval_every: 2000
  low-rank:
    <<: *pcfg
    model:
      dim: 128
      rank: 96
      nonterminals: 96
      preterminals: 128
      vocabulary: 6000
      vectors: sentence-transformers/all-MiniLM-L6-v2
    max_steps: 6000

  average:
    kind: annotate
    start_from: tests-student
    average: {parsers: [tests-student, low-rank, pcfg], soft: true, punctuation: 0.5}
    data: {max_words: 44, sentences: 14000}
  student: &student
    start_from: tests-student
    data: {from_stage: average}
    optimiser: {learning_rate: 1.5e-3, weight_decay: 0.05, warmup_steps: 30}
    batch_tokens: 512
    epochs: 1
    eval_every: 400

  average-2:
    kind: annotate
    start_from: student
    average: {parsers: [student, student, low-rank, pcfg], soft: true, punctuation: 0.5}
    data: {max_words: 44, sentences: 28000}
  student-2:
    <<: *student
    start_from: student
    data: {from_stage: average-2}
    optimiser: {learning_rate: 1.0e-3, weight_decay: 0.05, warmup_steps: 30}
