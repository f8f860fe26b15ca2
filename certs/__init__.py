"""The webhook's CA and serving certificate: issue, rotate, publish, reload."""
