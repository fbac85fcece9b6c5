# @package _global_
# Take fog or noise out of images, from pairs of folders or a stage's noise.
#   zoo train recipe=restore data.path=foggy/ data.clean_path=clean/
defaults:
  - override /kind: images
  - override /model: restorer
