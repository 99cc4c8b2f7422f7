"""Background work: the worker, and the list of all that it runs."""
