"""What a job leaves behind: its folder, the record of what made it, and its copies at the fixed paths."""
