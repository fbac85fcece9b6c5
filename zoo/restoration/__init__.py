"""Learning to give a clean image for a spoiled one."""
