# @package _global_
# Land cover from spectra, by stacked denoising autoencoders (Xing, Ma and Yang, 2016).
#   zoo train recipe=published/pines_sda
defaults:
  - override /model: stacked_autoencoder
data: { name: indian_pines, target: cover, task: classification, scaling: min_max }
eval: { holdout: 0.5 } # our choice. Neighbouring pixels are alike, which flatters every model.
members: 1
model: { hidden_sizes: [200, 200, 200], output: logistic }
stages:
  # The batch is not given. Momentum lets these large ones move as far as batches of 50 would.
  pretrain:
    optimizer: { name: SGD, lr: 0.01, momentum: 0.9 }
    epochs: 200
    batch_size: 512
    schedule: { name: constant }
    weight_decay: 0
    validation: 0
    noise: { name: gaussian, level: 0.2 }
  train:
    optimizer: { name: SGD, lr: 0.1, momentum: 0.9 }
    epochs: 1500
    batch_size: 512
    schedule: { name: constant }
    weight_decay: 0
    validation: 0
    label_smoothing: 0
published:
  - { measure: accuracy, figure: ahead, baseline: linear_svm }
  - { measure: accuracy, figure: ahead, baseline: rbf_svm }
