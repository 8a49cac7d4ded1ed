"""The worker as a process: start-up, supervision, health and logs."""
