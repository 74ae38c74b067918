"""Choose a design, turn probabilities into calls and the next round, and simulate."""
