"""The one door through which users' functions are read, run and checked.

`loader`, `failures`, `order`, `tracking` and `worker` need only the standard library, since they also run under the
Python of a function's own environment.
"""
