"""Scores as people read them: in CSV, Markdown and LaTeX files, and on a terminal."""
