# @package _global_
# Breast cancer by logistic regression (Ganesh).
#   zoo train recipe=published/cancer_logistic
defaults:
  - override /data: breast_cancer
  - override /model: linear
  - override /optimizer: lbfgs
data: { positive: benign } # as scikit-learn codes it, which the published F1 follows
eval: { holdout: 0.25 } # the source's rows are not known
published:
  - { measure: accuracy, figure: 96% }
  - { measure: f1, figure: "0.97" }
