"""From a config to the jobs that it asks for, each under a fingerprint of its settings, code and parents."""
