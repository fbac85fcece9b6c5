# The groups in the order in which they are merged: later ones win. The defaults below them all are in
# zoo/settings.py.
defaults:
  - kind: table
  - training: ${kind} # by gradient; a model that is fitted otherwise leaves it out
  - model: null # the kind's default_model
  - finetune: null
  - data: null
  - optimizer: null
  - trainer: null
  - logger: null
  - recipe: table
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra: # the run folder is ours, so Hydra writes nothing
  output_subdir: null
  run: { dir: . }
