# The shipped model `small`: small-v1, trained further on the pairs that a budget asks it.
reader: reader-v1
blend:
  passes_per_sentence: 1
  passes_per_document: 8
  thresholds: {event: 0.5, entity: 0.45}   # the best for ECB+ dev, MEANTIME and GVC dev together
pairs:
  unlinked_per_linked: 0.1
  sibling_per_linked: 0.05
  doubtful_per_linked: 0.8
  changed_per_linked: 0.15
  max_per_topic: 450
training:
  init_from: small-v1
  epochs: 1
  batch_size: 16
  learning_rate: 3.0e-4
  head_learning_rate: 3.0e-4
  warmup_steps: 40
  lora_rank: 16
  attention_dropout: false
  seed: 1
dev:
  topics: gold_subtopic
  evaluations: 1
engine:
  precision: bf16
