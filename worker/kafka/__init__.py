"""Talking to Kafka: clients, reading, publishing, topics and lag."""
