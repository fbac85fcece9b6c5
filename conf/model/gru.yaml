# @package _global_
# Gated recurrent units: each learns how long to remember.
model:
  name: gru
  skip: true
by_kind:
  table|series|images:
    model: { hidden_sizes: [16] }
  sequences:
    model: { hidden_sizes: [32], slope: 3.0 }
  series:
    # Steep units need only small weights, so the decay that the linear path needs does not silence them.
    model: { slope: 4.0 }
