"""A trained model as its user meets it: raw rows in, predictions out. Nothing here imports Lightning."""
