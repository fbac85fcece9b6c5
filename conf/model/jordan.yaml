# @package _global_
# Jordan network: the outputs are fed back.
model:
  name: jordan
  skip: true
by_kind:
  table|series|images:
    model: { hidden_sizes: [16] }
  sequences:
    model: { hidden_sizes: [32] }
  series:
    # As for the Elman network.
    model: { activation: silu, slope: 3.0 }
