"""Jobs, and the calendars and task groups that they share."""
