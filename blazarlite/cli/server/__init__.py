"""The commands that open the database. Each imports the server only when it runs."""
