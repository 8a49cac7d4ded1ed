"""Text in, calibrated probabilities out."""
