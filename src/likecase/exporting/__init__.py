"""`likecase export`: from a finished system to a bundle. Each writer names what it takes, and the rest stays."""
