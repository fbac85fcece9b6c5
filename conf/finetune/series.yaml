# @package stages.train
anchored: true
