"""What every package builds on: errors, atomic files, hashing, progress and vectors."""
