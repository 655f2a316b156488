"""Limits on input, far above real use. Past one, a read stops at once."""

MAX_LINE_BYTES = 64 << 20
MAX_COLUMNS = 16_384
MAX_NESTING = 100
MAX_JSON_BYTES = 2 << 30
MAX_WORKBOOK_BYTES = 1 << 30
MAX_WORKBOOK_CELLS = 100_000_000
MAX_EVENT_TYPES = 1_000
