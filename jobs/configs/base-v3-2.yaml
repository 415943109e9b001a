# The second stage of the shipped model `base`: more pairs of the same articles, and two more layers.
model:
  arguments: true
arguments:
  source: reader
reader: reader-v2
blend:
  passes_per_sentence: 8
  passes_per_found_sentence: 2
  all_pairs_up_to: 64
  given_entities: {own: 0.25, paired: 0.5, bias: -1.1}   # chosen by ECB+ dev's clusters
  thresholds: {event: 0.5, entity: 0.5}
pairs:
  topics: gold_subtopic
  unlinked_per_linked: 0.1
  sibling_per_linked: 0
  doubtful_per_linked: 2.5
  max_per_topic: 480
training:
  init_from: base
  epochs: 1
  batch_size: 32
  learning_rate: 3.0e-4
  head_learning_rate: 3.0e-4
  warmup_steps: 60
  lora_rank: 16
  frozen_layers: 4
  dropout: 0
  seed: 4
dev:
  topics: gold_subtopic
  evaluations: 2
engine:
  precision: bf16
