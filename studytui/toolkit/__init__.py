"""What several paradigms need: seeded randomness, pages, bots, checks, chains, intervals."""
