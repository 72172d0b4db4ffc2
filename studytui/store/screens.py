from studytui.store.played import browser_counts_of, front_end_of

__all__ = ["browser_counts_of", "front_end_of"]
