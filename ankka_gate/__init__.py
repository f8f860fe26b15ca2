"""What the webhook, the controller and the command line share."""
