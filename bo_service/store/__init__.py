"""Studies in a SQL database. The only SQL in the project."""
