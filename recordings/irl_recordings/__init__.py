"""Data only: shipped recordings, made by scripts/make_recordings.py."""
