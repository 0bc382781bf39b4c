"""Kafka, Redis and the five services as local processes on loopback, for trials and tests."""
