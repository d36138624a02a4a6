"""The maintainers' commands. They work on a clone, and are not in the wheel."""
