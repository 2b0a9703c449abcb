"""Raw tables: their cells as plain arrays, and each column's encoder in numbers."""
