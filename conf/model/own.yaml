# An nn.Module of yours: model=own model.name=MODULE.CLASS
name: ???
