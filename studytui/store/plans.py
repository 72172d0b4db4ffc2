from studytui.store.history import PlanVersion, ordinary_sessions, plan_versions

__all__ = ["PlanVersion", "ordinary_sessions", "plan_versions"]
