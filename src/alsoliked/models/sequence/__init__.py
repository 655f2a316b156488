"""What time and order add: recent steps, rising items, what comes next and what is due."""
