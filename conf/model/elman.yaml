# Elman network: each hidden layer remembers itself.
name: elman
hidden_sizes: [16]
skip: true
