"""Stands in for the rows that a unit lacks, with the register and unlabelled messages."""
