# The first stage of `base-v1`: LoRA on the top eight layers of roberta-base, for events and entities in one pass.
model:
  encoder: FacebookAI/roberta-base
  kinds: [event, entity]
  similarity: true
  head_width: 256
pairs:
  unlinked_per_linked: 1.0
  sibling_per_linked: 0.05
  max_per_topic: 450   # or the few largest topics would supply most pairs
training:
  epochs: 2
  batch_size: 8
  learning_rate: 2.5e-4
  head_learning_rate: 4.0e-4
  warmup_steps: 60
  lora_rank: 16
  frozen_layers: 4
  attention_dropout: false
dev:
  topics: gold_subtopic
  evaluations: 1
