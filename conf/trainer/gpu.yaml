# Train on the first CUDA device.
accelerator: cuda
