"""Users' histories and items' features, under the user's own ids.

`interactions` and `features` are the two types. The other modules hold their arrays (`columns`,
`sorting`), derive things from them (`times`, `splits`), or bring them from arrays (`values`,
`sparse`), from files and frames (`readers`, `source`) and from stores (`saved`).
"""
