# @package _global_
defaults: [override /model: own]
out: null
source: null
seed: 0
members: 1
data:
  sheet: null
  encoding: utf-8
  separator: null
  header: true
  decimal: null
  date_format: null
  first_year: null
  missing_values: []
  kind: images
  name: mnist
  path: null
  test_path: null
  target: null
  task: null
  positive: null
  features: []
  drop: []
  categorical: []
  ordered: {}
  case_sensitive: false
  log: []
  missing: impute
  scaling: auto
  target_scaling: standard
  train_size: null
  image_size: null
  colour: null
  ink: true
  time: null
  id: null
  window: null
  season: null
  lags: null
  auto_log: true
  decompose: true
  aggregate: null
eval:
  folds: 1
  repeats: 1
  fold_column: null
  holdout: null
  seed: 0
  metric: null
  false_positive_rate: 0.05
  horizon: null
  coverage: 0.95
model:
  name: dbn
  hidden_sizes:
  - 500
  - 500
  - 300
  visible: auto
  dropout: 0.1
  input_dropout: 0.2
stages:
  train:
    task: null
    layerwise: false
    epochs: 40
    budget: 1.0
    batch_size: 256
    optimizer:
      lr: 0.005
    schedule: {}
    momentum_schedule: {}
    loss: null
    temperature: 1.0
    weight_decay: 0.2
    label_smoothing: 0.1
    class_weight: null
    clip_value: null
    clip_norm: null
    validation: 0.0
    patience: null
    gradient_threshold: null
    augment: {}
    freeze: []
    body_rate: 1.0
    anchored: false
    balanced_sample: false
    noise: {}
    sparsity: null
    sparsity_weight: 1.0
    sampler: {}
    top_sampler: {}
  pretrain:
    task: null
    layerwise: true
    epochs: 10
    budget: 1.0
    batch_size: 128
    optimizer:
      lr: 0.003
    schedule: {}
    momentum_schedule: {}
    loss: null
    temperature: 1.0
    weight_decay: 6.0
    label_smoothing: 0.02
    class_weight: null
    clip_value: null
    clip_norm: null
    validation: 0.0
    patience: null
    gradient_threshold: null
    augment: {}
    freeze: []
    body_rate: 1.0
    anchored: false
    balanced_sample: false
    noise: {}
    sparsity: null
    sparsity_weight: 1.0
    sampler: {}
    top_sampler:
      name: pcd
trainer: {}
published: []
