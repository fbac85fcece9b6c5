"""Images: folders and named sets, their way to one form, and their pixels as a network's inputs."""
