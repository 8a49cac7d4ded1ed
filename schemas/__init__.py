"""What crosses a boundary: records, config, recipes and the model manifest."""
