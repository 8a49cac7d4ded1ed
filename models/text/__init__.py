"""From a citizen's words to what a model reads."""
