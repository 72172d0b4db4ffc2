from studytui.store.sessions import shared_games_of

__all__ = ["shared_games_of"]
