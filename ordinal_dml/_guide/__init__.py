"""The smooth score that guides a vote among cases, and how it shifts that vote."""
