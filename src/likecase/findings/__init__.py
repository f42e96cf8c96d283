"""The rule-based labeler of chest findings, which needs no weights."""
