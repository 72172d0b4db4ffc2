from studytui.store.runs import Attempt, add_twin, follows_withdrawn, latest_attempt

__all__ = ["Attempt", "add_twin", "follows_withdrawn", "latest_attempt"]
