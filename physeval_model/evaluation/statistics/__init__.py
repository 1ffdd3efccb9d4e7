"""From outcomes to rates, comparisons and fidelity figures, each with its uncertainty."""
