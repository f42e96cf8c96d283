"""A system that has left its results folder: the format of a bundle, and drafting with one."""
