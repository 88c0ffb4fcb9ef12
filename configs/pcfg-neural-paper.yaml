# The neural PCFG at the sizes of Kim, Dyer and Rush (2019), which are the family's defaults.
family: pcfg
objective: likelihood
model: {latent: null}
data: {min_words: 2, max_words: 45}
optimiser:
  learning_rate: 1.0e-3
  beta1: 0.75
  beta2: 0.999
  epsilon: 1.0e-8
  clip: 3.0
  warmup_steps: 0
  schedule: constant
batch_sentences: 4
epochs: 10
eval_every: 10000
checkpoint_every: 10000
