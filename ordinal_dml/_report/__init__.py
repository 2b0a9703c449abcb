"""The report on a fitted classifier: its scores, its subgroups and any drift."""
