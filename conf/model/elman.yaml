# @package _global_
# Elman network: each hidden layer remembers itself.
model:
  name: elman
  skip: true
by_kind:
  table|series|images:
    model: { hidden_sizes: [16] }
  sequences:
    model: { hidden_sizes: [32] }
  series:
    # Steep units need only small weights, so the decay that the linear path needs does not silence them.
    model: { activation: silu, slope: 3.0 }
