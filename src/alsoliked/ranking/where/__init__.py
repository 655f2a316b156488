"""`where`: a condition on items' fields. It is parsed, and never run as code or as SQL."""
