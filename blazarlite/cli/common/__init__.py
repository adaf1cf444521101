"""What commands of every topic share: the client, reading what is typed, and printing."""
