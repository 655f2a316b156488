"""The live store: events in SQLite or PostgreSQL, and answers that keep up with them."""
