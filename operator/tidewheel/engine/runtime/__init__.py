"""Queues, indexes and stored statuses. Nothing here knows what a Job is."""
