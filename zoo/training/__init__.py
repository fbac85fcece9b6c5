"""Running a stage of training for many networks at once."""
