# @package _global_
# Income above 50,000 by logistic regression (Ganesh).
#   zoo train recipe=published/adult_logistic
defaults:
  - override /data: adult
  - override /model: linear
  - override /optimizer: lbfgs
data:
  name: published/adult
  features: [age, occupation, education, education_num, capital_gain, capital_loss, hours_per_week, native_country]
eval: { holdout: 0.25 } # the source's rows are not known
published:
  - { measure: accuracy, figure: 81% }
  - { measure: f1, figure: "0.51" }
