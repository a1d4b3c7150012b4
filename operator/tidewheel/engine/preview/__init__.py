"""Read-only views for `validate`, `plan`, `graph` and the console, made by the operator's own code."""
