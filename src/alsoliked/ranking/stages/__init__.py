"""The stages from a question to a page: request, candidates, rules."""
