"""Intervals and paired tests, for any metric that is a function of sums over cases."""
