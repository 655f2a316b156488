"""From scores to answers: filters, the fallback, explanations and saved models."""
