"""The store's tables are not models, but Django sends `post_migrate` only where this file is."""
