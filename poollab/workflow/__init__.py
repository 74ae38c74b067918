"""`plan`, `decode` and `status` as Python functions, and the run folder that they share."""
