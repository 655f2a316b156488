"""Files into a store, and back out."""
