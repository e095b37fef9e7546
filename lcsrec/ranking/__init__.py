"""Results: ranked lists of items or neighbours under the user's own ids, and their files."""
