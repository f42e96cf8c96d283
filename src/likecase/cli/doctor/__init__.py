"""`likecase doctor`: checks the machine, the data and the models before a run."""
