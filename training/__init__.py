"""Files in, a model version and its report out."""
