"""Writing tiles, on local cores or a cluster, and publishing them as one version."""
