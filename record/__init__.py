"""What happened and what is allowed: messages, events, the store and the permission ledger."""
