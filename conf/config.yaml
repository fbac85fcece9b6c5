# Later entries win. The defaults themselves are in zoo/settings.py.
defaults:
  - settings
  - kind: table # how that kind of data is trained on, unless the model needs otherwise
  - model: mlp
  - optional tuned: ${kind}/${model}
  - finetune: null
  - data: null
  - optimizer: null
  - trainer: null
  - logger: null
  - recipe: table
  - literal # paths, columns and labels from the command line
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
  - _self_

hydra: # the run folder is ours, so Hydra writes nothing
  output_subdir: null
  run: { dir: . }
  help:
    template: |
      usage: zoo train [recipe=NAME] [key=value ...] [-m] [--cfg job] [--config-dir FOLDER]

      Train a model, score it beside baselines, and write a report.

        zoo train recipe=boston
        zoo train data.path=homes.csv data.target=price out=runs/homes
        zoo train recipe=pima model.hidden_sizes=[32,32] stages.train.epochs=50 eval.folds=10

      `zoo list` shows the recipes, models and optimisers. The keys, with their values:

      $CONFIG
