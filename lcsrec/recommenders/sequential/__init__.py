"""Scoring that depends on the order in which things happened.

`timeline` has the user kNN's time options. The rest is `NextItem`, whose data flows through the
files in this order:

=================  ==========================================================================
`histories`        finds out what kind of log it is, and reads histories accordingly
`history_index`    lays them out with posting lists, and sums up each item (with `likeness`)
`signals`          runs the fading LCS kernel for candidates, and describes each one
`cases`            holds out events, so that there are shortlists with known answers
`ranker`           learns from those how to order a shortlist
`explanation`      splits a score into its signals, and traces the votes back
=================  ==========================================================================

`design` holds the constants that the controls vary, and `next_item` puts it all together.
"""
