"""One batch Job and its pod: creating them, judging how they ended, stopping and releasing them."""
