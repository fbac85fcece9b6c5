# @package model
# As for the Elman network.
activation: silu
slope: 3.0
