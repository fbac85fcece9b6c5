# @package stages.train
optimizer: { lr: 0.02 } # it is solved for: these undo the settings for images
label_smoothing: 0
