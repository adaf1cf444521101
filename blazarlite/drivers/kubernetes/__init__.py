"""The driver for Kubernetes, with nothing added to it but an admission policy."""
