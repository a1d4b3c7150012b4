"""Backfills: planning which periods to run, claiming them a few at a time, and counting how they end."""
