"""The members of an ensemble: their recipes, their views and their say."""
