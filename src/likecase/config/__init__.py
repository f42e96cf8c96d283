"""The typed configuration. These modules hold data and checks only, so fingerprints leave their code out."""
