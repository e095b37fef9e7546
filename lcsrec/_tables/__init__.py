"""Table files and frames, to and from plain columns.

Reading goes one way. `sources` finds the `parts` of a source, and splits text by its `layout`;
`roles` says which columns to take; `table` gathers them in Arrow's form, a batch at a time; and
`convert` and `dates` make ids, numbers and times of them.

Only `roles` and `exports` may be imported with the package: the others load pyarrow.
"""
