"""Scoring that depends on the order in which things happened."""
