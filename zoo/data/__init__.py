"""From a file to tensors: reading, column types, preprocessing and splits."""
