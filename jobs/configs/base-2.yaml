# The second stage of `base-v1`: ECB+ converted with --unchecked, and events weighed above entities.
# Give the first stage's folder as training.init_from.
model:
  kinds: [event, entity]
pairs:
  unlinked_per_linked: 0.4
  sibling_per_linked: 0.03
  max_per_topic: 500
training:
  epochs: 1
  batch_size: 16
  learning_rate: 2.0e-4
  head_learning_rate: 2.0e-4
  warmup_steps: 60
  lora_rank: 32
  frozen_layers: 4
  attention_dropout: false
  entity_loss: 0.3
  seed: 1
dev:
  topics: gold_subtopic
  evaluations: 1
engine:
  checkpoint_every: 100
