"""`paidan serve`: what a worker would publish, as the answer to an HTTP request."""
