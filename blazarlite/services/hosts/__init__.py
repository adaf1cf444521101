"""The fleet: its hosts, their properties and their health."""
