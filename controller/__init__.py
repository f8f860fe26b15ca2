"""The controller: observe Kafka, plan, act."""
