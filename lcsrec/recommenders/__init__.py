"""Models that rank items for users."""
