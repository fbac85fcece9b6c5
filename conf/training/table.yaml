# @package stages.train
# A table trains with the defaults of zoo.settings.Stage.
