# The run in each numbered folder, which the last release of that format wrote. Never rewrite one.
model:
  encoder: {inputs: [words], layers: 1, dim: 16, heads: 2, head_dim: 4, feed_forward: 8, positions: 16}
  loss: crf
  label_hidden: 8
  span_hidden: 8
optimiser: {learning_rate: 0.03}
precision: float32
max_steps: 100
log_every: 10
