"""Recording, changing and removing events, people and items."""
