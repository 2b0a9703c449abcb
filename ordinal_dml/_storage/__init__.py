"""How fitted state is stored, and all that only older stored models need."""
