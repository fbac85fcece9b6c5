# @package _global_
# Income above 50,000 by nearest neighbours, for several k (Ganesh).
#   zoo train -m recipe=published/adult_knn model.k=1,3,5,10,15
defaults:
  - override /data: adult
  - override /model: knn
data:
  name: published/adult
  features: [age, occupation, education, education_num, capital_gain, capital_loss, hours_per_week, native_country]
  scaling: min_max
eval: { holdout: 0.25 } # the source's rows are not known
published:
  - { measure: accuracy, set: [model.k=1], figure: 74.9% }
  - { measure: accuracy, set: [model.k=3], figure: 77.9% }
  - { measure: accuracy, set: [model.k=5], figure: 79.3% }
  - { measure: accuracy, set: [model.k=10], figure: 80.4% }
  - { measure: accuracy, set: [model.k=15], figure: 80.3% }
  - { measure: accuracy, set: [model.k=1, data.scaling=none], figure: 78.4% }
  - { measure: accuracy, set: [model.k=3, data.scaling=none], figure: 81.6% }
  - { measure: accuracy, set: [model.k=5, data.scaling=none], figure: 80.9% }
  - { measure: accuracy, set: [model.k=10, data.scaling=none], figure: 82.1% }
  - { measure: accuracy, set: [model.k=15, data.scaling=none], figure: 81.8% }
