# @package _global_
defaults: [override /model: own]
out: null
source: null
seed: 0
members: null
data:
  sheet: null
  encoding: utf-8
  separator: null
  header: true
  decimal: null
  date_format: null
  first_year: null
  missing_values: []
  kind: table
  name: auto_mpg
  path: null
  test_path: null
  target: mpg
  task: null
  positive: null
  features:
  - horsepower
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
  ink: false
  time: null
  id: null
  window: null
  season: null
  lags: null
  auto_log: true
  decompose: true
  aggregate: null
eval:
  folds: loo
  repeats: 1
  fold_column: null
  holdout: null
  seed: 0
  metric: null
  false_positive_rate: 0.05
  horizon: null
  coverage: 0.95
model:
  name: polynomial
  degree: 2
stages:
  train:
    task: null
    layerwise: false
    epochs: null
    budget: 1.0
    batch_size: null
    optimizer: {}
    schedule: {}
    momentum_schedule: {}
    loss: null
    temperature: 1.0
    weight_decay: 0.0
    label_smoothing: 0.02
    class_weight: null
    clip_value: null
    clip_norm: null
    validation: 0.2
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
trainer: {}
published:
- measure: mse
  target: null
  set:
  - model.degree=1
  figure: '24.23151'
  honest: '24.23151'
  baseline: linear
  tuned: null
- measure: mse
  target: null
  set:
  - model.degree=2
  figure: '19.24821'
  honest: '19.24821'
  baseline: linear
  tuned: null
- measure: mse
  target: null
  set:
  - model.degree=3
  figure: '19.33498'
  honest: '19.33498'
  baseline: linear
  tuned: null
- measure: mse
  target: null
  set:
  - model.degree=4
  figure: '19.42443'
  honest: '19.42443'
  baseline: linear
  tuned: null
- measure: mse
  target: null
  set:
  - model.degree=5
  figure: '19.03321'
  honest: '19.03321'
  baseline: linear
  tuned: null
- measure: mse
  target: null
  set:
  - model.degree=6
  figure: '18.97864'
  honest: '18.97864'
  baseline: linear
  tuned: null
- measure: mse
  target: null
  set:
  - model.degree=7
  figure: '18.83305'
  honest: '18.83305'
  baseline: linear
  tuned: null
- measure: mse
  target: null
  set:
  - model.degree=8
  figure: '18.96115'
  honest: '18.96115'
  baseline: linear
  tuned: null
- measure: mse
  target: null
  set:
  - model.degree=9
  figure: '19.06863'
  honest: '19.06863'
  baseline: linear
  tuned: null
- measure: mse
  target: null
  set:
  - model.degree=10
  figure: '19.49093'
  honest: '19.49093'
  baseline: linear
  tuned: null
- measure: mse
  target: null
  set:
  - model.degree=2
  - eval.folds=4
  figure: ''
  honest: ''
  baseline: linear
  tuned: null
- measure: mse
  target: null
  set:
  - model.degree=2
  - eval.folds=5
  figure: ''
  honest: ''
  baseline: linear
  tuned: null
- measure: mse
  target: null
  set:
  - model.degree=2
  - eval.folds=10
  figure: ''
  honest: ''
  baseline: linear
  tuned: null
