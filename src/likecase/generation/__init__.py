"""Language models that write drafts: loading them, and greedy decoding in batches."""
