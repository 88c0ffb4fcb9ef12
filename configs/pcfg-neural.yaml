# A neural PCFG from plain text in any language, sized for a CPU.
family: pcfg
objective: likelihood
model:
  dim: 128
precision: float32  # At this size bfloat16 saves no time.
data: {min_words: 3, max_words: 26}
optimiser:
  learning_rate: 3.0e-3
  beta1: 0.75
  beta2: 0.999
  epsilon: 1.0e-8
  clip: 3.0
batch_sentences: 16
max_steps: 9000
log_every: 200
eval_every: 2000
checkpoint_every: 2000
