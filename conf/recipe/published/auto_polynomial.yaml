# @package _global_
# Miles per gallon as a polynomial of horsepower, for several degrees (Ganesh).
#   zoo train -m recipe=published/auto_polynomial "model.degree=range(1,11)"
defaults:
  - override /data: auto
  - override /model: polynomial
data: { features: [horsepower] }
eval: { folds: loo }
published:
  - { measure: mse, set: [model.degree=1], figure: "24.23151", honest: "24.23151" }
  - { measure: mse, set: [model.degree=2], figure: "19.24821", honest: "19.24821" }
  - { measure: mse, set: [model.degree=3], figure: "19.33498", honest: "19.33498" }
  - { measure: mse, set: [model.degree=4], figure: "19.42443", honest: "19.42443" }
  - { measure: mse, set: [model.degree=5], figure: "19.03321", honest: "19.03321" }
  - { measure: mse, set: [model.degree=6], figure: "18.97864", honest: "18.97864" }
  - { measure: mse, set: [model.degree=7], figure: "18.83305", honest: "18.83305" }
  - { measure: mse, set: [model.degree=8], figure: "18.96115", honest: "18.96115" }
  - { measure: mse, set: [model.degree=9], figure: "19.06863", honest: "19.06863" }
  - { measure: mse, set: [model.degree=10], figure: "19.49093", honest: "19.49093" }
  - { measure: mse, set: [model.degree=2, eval.folds=4] }
  - { measure: mse, set: [model.degree=2, eval.folds=5] }
  - { measure: mse, set: [model.degree=2, eval.folds=10] }
