from studytui.store.runs import FilledPersona, add_persona, read_persona

__all__ = ["FilledPersona", "add_persona", "read_persona"]
