"""Talking to Kafka with the settings that Java clients use."""
