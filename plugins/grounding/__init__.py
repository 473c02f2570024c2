"""Checking a reply's numbers against the record, and what each mode does with one that fails."""
