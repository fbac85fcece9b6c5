# @package _global_
# A convolutional network with small kernels and batch normalisation, for images.
model:
  name: convnet
by_kind:
  images:
    stages:
      train:
        optimizer: { name: Muon, lr: 0.004 }
        bfloat16: true
        budget: 0.2 # about as long as LeNet-5 takes
        # No flips: they would turn one symbol into another.
        augment: { shift: 0.06, rotate: 10, zoom: 0.1, spared: 0.5 }
