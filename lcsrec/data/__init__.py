"""Ids, interactions, features, and the files and frames that hold them."""
