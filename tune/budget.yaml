# Fits `small` to your own corpus, and searches how its scores are blended. Each evaluation tries every threshold.
reader: reader-v2
pairs:
  unlinked_per_linked: 0.1
  doubtful_per_linked: 0.8
training:
  init_from: small
  lora_rank: 16
  warmup_steps: 20
search:
  trials: 12
  space:
    training.learning_rate: {log_uniform: [3.0e-5, 5.0e-4]}
    blend.paired_weight: {uniform: [0.4, 1]}
    blend.binding: {uniform: [0.6, 0.95]}
    blend.entity.document: {uniform: [0, 0.4]}
