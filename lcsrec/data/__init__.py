"""Users' histories and items' features, under the user's own ids.

`interactions` and `features` are the two types. The other modules hold their arrays (`columns`),
derive things from them (`ratings`, `times`, `splits`), or bring them from files and frames
(`readers`) and stores (`saved`).
"""
