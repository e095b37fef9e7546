"""Models that rank items for users.

A model subclasses `base.Recommender`: it learns some arrays, and scores a `batch.UserBatch`. The
base does the rest, from filters to threads. Only `saving` knows that there is a store.
"""
