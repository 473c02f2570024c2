"""`onrecord show`: a conversation from the record, for a terminal or as a page."""
