# @package _global_
# LeNet-5, for images.
model:
  name: lenet
by_kind:
  images:
    stages:
      train:
        augment: { shift: 0.06, rotate: 10, zoom: 0.1 } # no flips: they would turn one symbol into another
