"""What the pipeline does differently for each kind of data: a `Job` for each."""
