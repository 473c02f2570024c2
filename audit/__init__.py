"""Judging text against the record: `policy` for summaries, `numbers` for answers."""
