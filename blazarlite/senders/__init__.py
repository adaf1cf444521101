"""Handing notifications to the outside world: webhooks and e-mail."""
