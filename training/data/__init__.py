"""Sorts rows for training: shares, folds, duplicates and sampling, and checks on them."""
