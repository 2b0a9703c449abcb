"""Parts that only models of older formats hold. No new fit builds one."""

# Importing them registers their records.
from . import paths, scale, tilted_vote  # noqa: F401
