"""The engine: keys, the store, records and workers, and the one way into a user's folder."""
