"""The LCS of integer sequences. Nothing here knows about users, items or ratings.

`pair` handles two sequences. For many, `index.SequenceIndex` is the one type that the layers above
use: it encodes them (`encoding`), picks a kernel (`costs`), builds what that kernel reads
(`postings`), and runs it over blocks of queries (`run`).
"""
