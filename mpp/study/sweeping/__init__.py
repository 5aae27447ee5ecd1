"""One model at many settings."""
