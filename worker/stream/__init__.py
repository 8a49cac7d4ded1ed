"""A stream's messages and corrections, from fetching to committing."""
