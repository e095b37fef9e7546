"""Users' histories and items' features, under the user's own ids.

`interactions` and `features` are the two types. The other modules derive things from them (`pairs`,
`ratings`, `times`, `splits`), or bring them from files and frames (`readers`) and stores (`saved`).
"""
