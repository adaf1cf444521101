"""The use cases. Each owns its transactions."""

from typing import Any

View = dict[str, Any]
"""What a use case returns: plain values, ready to be sent as JSON."""
