# @package model
hidden_sizes: [32]
