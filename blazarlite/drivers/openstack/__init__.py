"""The driver for OpenStack, with nothing added to Nova."""
