"""JobInstances: starting a run, taking it through its nodes, steering it, and writing its status."""
