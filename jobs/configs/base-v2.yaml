# The shipped model `base`: base-v1, trained further on the pairs that a budget asks it.
reader: reader-v1
blend:
  passes_per_sentence: 8
  paired_weight: 0.85
  thresholds: {event: 0.45, entity: 0.45}   # the best for ECB+ dev by subtopic and by topic together
pairs:
  unlinked_per_linked: 0.05
  sibling_per_linked: 0.03
  doubtful_per_linked: 0.8
  changed_per_linked: 0.08
  max_per_topic: 200
training:
  init_from: base-v1
  epochs: 1
  batch_size: 16
  learning_rate: 1.5e-4
  head_learning_rate: 1.0e-4
  warmup_steps: 40
  lora_rank: 8
  frozen_layers: 4
  attention_dropout: false
  seed: 2
dev:
  topics: gold_subtopic
  evaluations: 1
engine:
  precision: bf16
  checkpoint_every: 100
