"""Set a batch of new rows beside the training rows that a model holds."""
