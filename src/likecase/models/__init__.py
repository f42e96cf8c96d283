"""What encoders and generators share: devices, weights, strict loading, the feature cache and prompts."""
