# The shipped English model. A roberta-base teacher learns the treebanks and parses raw text; a
# MiniLM student learns from both. docs/results.md has the command, which names these files:
#   data.train  [MASC, EWT, CRAFT]      data.dev  [MASC, EWT]
#   data.text   [Open ANC general, Wikipedia, Open ANC biomedical]
family: joint
model:
  encoder:
    pretrained: sentence-transformers/all-MiniLM-L6-v2
    layers: 0
    feature_dropout: 0.1
  min_probability: 0.45  # A bracket raises the expected F1 if its chance is over half the F1.
data:
  skip_bad: true
optimiser:
  learning_rate: 1.5e-3
  pretrained_rate: 2.0e-4
  epsilon: 1.0e-8
  weight_decay: 0.05
  clip: 1.0
  warmup_steps: 200
batch_tokens: 1024
eval_every: 2000
checkpoint_every: 500
stages:
  teacher:
    model:
      encoder:
        pretrained: FacebookAI/roberta-base
        pretrained_dropout: 0.0
        pretrained_layers: 9  # With these two, a step costs two thirds as much.
        frozen_layers: 2
      span_hidden: 256
      label_hidden: 256
    data: {weights: [0.75, 1.5, 0.05], max_words: 80, dev_sentences: 600, dev_max_words: 60}
    optimiser: {learning_rate: 2.0e-3, pretrained_rate: 1.0e-4, warmup_steps: 60}
    batch_tokens: 768
    epochs: 1
    checkpoint_every: 300
  label:
    kind: annotate
    start_from: teacher
    data: {weights: [0.19, 0.75, 0.02], input: lines, max_words: 45}
  # The recipe chart-minilm, on MASC alone. The student starts from its encoder.
  brackets:
    family: chart
    model:
      encoder:
        pretrained: sentence-transformers/all-MiniLM-L6-v2
        layers: 0
        piece_dropout: 0.07
        feature_dropout: 0.1
      loss: crf
      span_hidden: 192
      label_hidden: 192
      min_probability: 0.45
    data: {weights: [1, 0, 0]}
    epochs: 8
  student:
    start_from: brackets
    model:
      encoder: {piece_dropout: 0.05, int8: true}
      span_hidden: 160
      label_hidden: 160
      arc_hidden: 224
      relation_hidden: 47
      run_ons: 0.05
    data: {from_stage: label, weights: [1.5, 3.5, 0.1, 1], max_words: 90}
    epochs: 2
