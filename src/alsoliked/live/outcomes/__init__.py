"""What shelves showed, what that earned, and which of their variants is better."""
