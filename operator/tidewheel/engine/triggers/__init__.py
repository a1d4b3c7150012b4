"""What comes from outside the cluster: the messages of a stream, and the objects that runs wait for."""
