"""What the engine asks of the outside world, as plain data that both it and the clients import."""
