"""`hlu dilute`: diluted labels for a user's own training code."""
