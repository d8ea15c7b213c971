"""The cases of `make bench`, and what measures them. Start at ../bench.py."""
