"""What the sidecar and the console store, and forgetting it. Routing depends on none of it."""
