"""Parts that only models of older formats hold. No new fit builds one."""

# Importing them registers their records.
from . import encoders, paths, votes  # noqa: F401
