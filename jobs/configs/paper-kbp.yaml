# The paper's KBP 2017 events, within documents: train on 2015, dev on 2016.
model:
  encoder: FacebookAI/roberta-large
  kinds: [event]
  arguments: false
  max_length: 128
  head_width: 1024
  head_layers: 3
  activation: tanh
pairs:
  topics: document
  unlinked_per_linked: null
training:
  epochs: 10
  batch_size: 32
  batch_counts: mention_pairs   # as the authors do; 32 sentence pairs would make far fewer steps
  learning_rate: 1.0e-6
  head_learning_rate: null
  schedule: constant
  warmup_steps: 0
  clip: null
  role_loss: 0
  freeze_embeddings: false
dev:
  metric: avg_f
  singletons: false
engine:
  name: deepspeed
  zero_stage: 2
  precision: bf16
resources:
  gpus_per_worker: 1
