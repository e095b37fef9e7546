"""Table files as plain columns, and plain columns as table files."""
