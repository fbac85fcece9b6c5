# Jordan network: the outputs are fed back.
name: jordan
hidden_sizes: [16]
skip: true
