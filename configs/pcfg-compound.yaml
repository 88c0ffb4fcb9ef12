# A compound PCFG from plain text in any language, sized for a CPU. Each sentence has a grammar of
# its own, and so a softmax over the vocabulary for each preterminal: that is most of the cost.
family: pcfg
objective: likelihood
model:
  dim: 64
  latent: 16
  posterior_units: 64
  vocabulary: 4000
precision: float32  # At this size bfloat16 saves no time.
data: {min_words: 3, max_words: 26}
optimiser:
  learning_rate: 3.0e-3
  beta1: 0.75
  beta2: 0.999
  epsilon: 1.0e-8
  clip: 3.0
batch_sentences: 8
max_steps: 5634
log_every: 200
eval_every: 2000
checkpoint_every: 2000
