"""A reader's own weights, functions and networks."""
