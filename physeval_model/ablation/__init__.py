"""The paper's second study: models that differ in one thing, trained alike and judged against the twin."""
