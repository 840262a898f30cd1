"""Maximum likelihood for any law with parameters, on any kind of observation, a batch at a time.

`search` chooses where to start, and `newton` climbs the `likelihood` from there, in some `coordinates`.
"""
