# @package _global_
# Classify your own photographs, one folder a class, with a pretrained MobileNetV3.
#   zoo train recipe=photos data.path=my_photos/
defaults:
  - override /kind: images
  - override /model: backbone
model: { name: backbone } # so that naming another model sets the source aside
source: timm/mobilenetv3_large_100.ra_in1k # or any timm/NAME, torchvision/NAME or timm folder
