"""rackform's own training job. docs/training.md describes its flags and its log."""
