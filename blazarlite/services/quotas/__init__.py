"""What a project may book."""
