"""What runs: the stream loop, routing and the command line."""
