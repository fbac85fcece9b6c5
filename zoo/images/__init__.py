"""Images: folders and named sets, their way to one form, and augmentation."""
