# @package _global_
# Your own table, with the tuned defaults (the default recipe).
#   zoo train data.path=homes.csv data.target=price
