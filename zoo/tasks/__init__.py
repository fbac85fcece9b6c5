"""Lightning modules, one objective each."""
