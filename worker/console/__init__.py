"""The web console that the sidecar serves to reviewers and operators."""
