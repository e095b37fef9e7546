"""From histories to similarities between users.

`base` has the contract. `lcs` fulfils it by turning histories into `sequences` for an index,
`classical` by sums over sparse matrices, and `blend` by mixing other similarities.
"""
