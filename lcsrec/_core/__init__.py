"""What every layer shares: checks, ids, sparse rows, top-n selection, settings and workers.

Nothing here knows about users' histories, LCS or stores.
"""
