# @package stages.train
# Orthogonalised steps for convolutions, and AdamW for all else.
optimizer: { name: Muon, lr: 0.004 }
