"""From a raw download to the cases of a data set, with an account of what was left out."""
