"""From histories to sequences, and from sequences to similarities and neighbours."""
