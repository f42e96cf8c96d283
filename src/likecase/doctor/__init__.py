"""What a config needs and lacks, found before anything is queued."""
