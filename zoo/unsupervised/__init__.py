"""Learning without labels: an autoencoder or an RBM of a table's rows, or of images."""
