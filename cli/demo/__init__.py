"""`onrecord demo`: one task through a real agent, stock and with the pack."""
