"""What the most people like."""
