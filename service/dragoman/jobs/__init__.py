"""Documents in bulk.

`inputs` and `translation` need no database, and also serve `dragoman.files`. `store` is the
callers' side of the tables, `leases` the workers' side, and `worker` joins it to `translation`.
"""
