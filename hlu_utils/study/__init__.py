"""Parameters, and the `Study` that plans and does their runs."""
