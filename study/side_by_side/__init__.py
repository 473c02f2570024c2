"""Long tasks run end to end with no compaction, with each framework's own summarization, and with the pack."""
