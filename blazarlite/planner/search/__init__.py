"""Finding room where picking fails: by an integer program or a local search, in limited time."""
