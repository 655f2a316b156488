"""Tasks, splits, baselines, metrics, the report and tuning."""
