"""Learned weights: scores of K (K + αI)⁻¹ R, for the users' similarities K and their ratings R.

`model` is the recommender. It solves the system in one of two ways, `exact` or through
`landmarks`, and `alpha` chooses α on held-out pairs.
"""
