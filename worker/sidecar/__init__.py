"""The Faust app that collects decisions, serves the console and starts retraining."""
