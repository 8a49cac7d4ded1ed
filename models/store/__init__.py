"""The model folder: versions, rows, reports and history, with their locks and atomic writes."""
