"""The sidecar, and what it stores and starts. Routing depends on none of it."""
