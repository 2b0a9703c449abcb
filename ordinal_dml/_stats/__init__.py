"""Statistics on plain arrays, which several families share."""
