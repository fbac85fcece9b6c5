"""Tables: one example for each row."""
