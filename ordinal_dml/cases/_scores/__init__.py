"""The score models, whose left-out scores a link joins into one."""
