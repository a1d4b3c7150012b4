"""What the gates need to know of a run: its upstream periods, its mode, and the names that its expressions see."""
