# @package _global_
# A pretrained network of timm's or torchvision's, which `source` names: see recipe=photos.
model:
  name: backbone
by_kind:
  images:
    stages:
      train: # of the body, after the head has been solved
        trial: true
        batch_size: 16
        budget: 0.06
        optimizer: { name: Adam, lr: 0.001 }
        body_rate: 0.2
        label_smoothing: 0
        weight_decay: 0
        augment: { shift: 0.06, zoom: 0.15, flip: true }
