"""The one place that copies, fits and looks into other people's estimators."""
