"""The requests that several kinds make: Kubernetes Events, and new instances."""
