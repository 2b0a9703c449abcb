"""Raw tables: their cells as plain arrays, and each column's code in numbers."""
