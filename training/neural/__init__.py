"""Trains torch networks with one loop, and exports them."""
