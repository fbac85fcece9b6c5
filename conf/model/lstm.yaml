# @package _global_
# Long short-term memory: gates write to, keep and read a memory cell.
model:
  name: lstm
  skip: true
by_kind:
  table|series|images:
    model: { hidden_sizes: [16] }
  sequences:
    model: { hidden_sizes: [32] }
  series:
    # As for the GRU.
    model: { slope: 4.0 }
