# @package model
# Steep units need only small weights, so the decay that the linear path needs does not silence them.
activation: silu
slope: 3.0
