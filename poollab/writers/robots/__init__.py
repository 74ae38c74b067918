"""Worklists for liquid handlers, and plate set-up files for instruments."""
