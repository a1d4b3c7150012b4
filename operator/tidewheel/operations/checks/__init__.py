"""What `tidewheel check` asks of a cluster: one file for each question."""
