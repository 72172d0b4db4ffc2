"""The APIs that `--api` chooses between. A new one also needs its name in `ApiName`."""

from studytui.agents.chat_api import CHAT
from studytui.agents.completions_api import COMPLETIONS
from studytui.agents.local_api import LOCAL
from studytui.agents.messages_api import MESSAGES
from studytui.agents.providers import provider_of
from studytui.agents.replies import Api
from studytui.agents.responses_api import RESPONSES
from studytui.core.errors import StudyError
from studytui.study.models import DEFAULT_API, ApiName, Model

APIS: dict[ApiName, Api] = {
    "chat": CHAT,
    "responses": RESPONSES,
    "messages": MESSAGES,
    "completions": COMPLETIONS,
    "local": LOCAL,
}
_ANY_CHAT = [{"role": role, "content": ""} for role in ("system", "user")]


def check_settings(model: Model, *, probabilities: bool = False) -> None:
    """Refuses a setting that the model's API cannot honour, since none is ever dropped."""
    api = model.api or DEFAULT_API
    provider_of(model)  # Raises if its address is unusable.
    if probabilities and not APIS[api].score:
        raise StudyError(
            f"The {api} API cannot say how likely {model.model} is to write a given option.",
            "With --probabilities, use --api local, or --api completions on a server such as vLLM.",
        )
    if model.options_only and api != "local":
        raise StudyError("--options-only needs the model's weights.", "Add --api local.")
    if taken := APIS[api].prompt(_ANY_CHAT).keys() & (model.params or {}):
        raise StudyError(
            f"With --api {api}, studytui sets '{min(taken)}' itself.",
            "Remove that parameter. To tell the model who it is, use --persona.",
        )
    if api not in ("completions", "local"):
        return
    mode, styles = f"--api {api}", ["json", "tool"]
    if probabilities or model.options_only:
        mode += " --probabilities" if probabilities else " --options-only"
        styles.append("cot")
    unusable = {
        f"--prompting {model.style}": model.style in styles,
        "--reasoning-effort": model.reasoning_effort,
        "--max-tokens": probabilities and model.max_tokens,
        "--param": api == "local" and model.params,
    }
    for flag, is_given in unusable.items():
        if is_given:
            raise StudyError(f"{flag} cannot be used with {mode}.", "Leave it out.")
