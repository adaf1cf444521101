"""The HTTP API: routes and schemas, with no rules of their own."""
