"""The LCS of plain sequences. Nothing here knows about users, items or ratings.

`pair`, `all_pairs` and `search` are what users call. They read any sequences (`inputs`) into a
`collection`. For many sequences, `index.EncodedIndex` is the one way to the kernels, here and for
the layers above: it holds them as codes (`encoding`), picks a kernel (`costs`), builds what that
kernel reads (`postings`, `short`), and runs it over blocks of queries (`run`).
"""
