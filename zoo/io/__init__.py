"""Reading, writing and downloading files, with cells as people type them. Nothing here imports torch."""
