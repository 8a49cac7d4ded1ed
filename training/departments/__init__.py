"""Drafts a register from the names that an office has used."""
