"""JobHistories: reading them, handing them from one Job to the next, and storing them."""
