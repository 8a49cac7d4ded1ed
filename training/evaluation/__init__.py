"""Runs a version over a file: its metrics, the report page and spreadsheets."""
