"""Each service in its own processes: the log in Kafka, read by Faust, and the state in Redis."""
