"""Fits confidence and thresholds, on rows that the members were not fitted on."""
