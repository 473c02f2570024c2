"""What the store stands on: the tables, the hash chain, and the connections to SQLite and PostgreSQL."""
