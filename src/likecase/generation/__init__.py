"""Language models that write drafts: loading them or asking their server, and decoding in batches."""
