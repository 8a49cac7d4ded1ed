"""Forwarding people's corrections, so that one department ends up holding each message."""
