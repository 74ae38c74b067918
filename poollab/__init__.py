"""Pooled (group) testing for laboratories."""
