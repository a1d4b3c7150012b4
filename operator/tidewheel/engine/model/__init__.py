"""The cached objects, a file for each kind, and the only code that changes their indexes or a Job's record."""
