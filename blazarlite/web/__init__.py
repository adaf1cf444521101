"""The pages under /ui/. Their scripts call the API, so they have no rules of their own."""
