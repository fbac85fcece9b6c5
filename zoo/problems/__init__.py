"""What the pipeline asks of a kind of data, and the answers that several kinds share."""
