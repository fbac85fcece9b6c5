"""What the pipeline does differently for each kind of data: a class for each, with the same methods."""
