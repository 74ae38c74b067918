"""Samples, plates, assays and runs: pydantic at the edges, arrays inside."""
