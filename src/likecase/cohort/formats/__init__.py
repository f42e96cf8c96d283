"""One module per `format`. Each has `raw_files` and `read`, as `likecase.cohort.sources` calls them."""
