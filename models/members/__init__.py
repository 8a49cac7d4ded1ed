"""The kinds of model that a recipe can name, as they are served."""
