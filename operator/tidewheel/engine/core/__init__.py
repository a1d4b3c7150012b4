"""The engine as its drivers see it: events in, requests out. It routes each to the folders below."""
