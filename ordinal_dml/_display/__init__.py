"""How cells, classes and shares are written and coloured, in every view."""
