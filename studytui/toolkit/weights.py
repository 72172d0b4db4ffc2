"""Loads a language model's weights into this process, with the packages of the `local` extra.

They take seconds to import and may be missing, so they are imported only inside functions.
"""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from studytui.core.errors import StudyError, how_to_install

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

PACKAGES = ("torch", "transformers", "peft")


@dataclass(frozen=True)
class Weights:
    network: "PreTrainedModel"
    tokenizer: "PreTrainedTokenizerBase"


def require_local_extra(purpose: str) -> None:
    """`purpose` begins a sentence, as in "--api local". This is quick, and imports nothing."""
    if missing := [name for name in PACKAGES if find_spec(name) is None]:
        raise StudyError(
            f"{purpose} runs a model on this computer, and {missing[0]} is not installed.",
            how_to_install("local"),
        )


def best_device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def free_memory(device: str) -> int:
    """In bytes. Apple's GPU shares the computer's memory."""
    import psutil
    import torch

    if device == "cuda":
        return int(torch.cuda.mem_get_info()[0])
    return int(psutil.virtual_memory().available)


def load_weights(name: str) -> Weights:
    """A fresh copy on the best device, from a folder or by its name at Hugging Face."""
    require_local_extra(name)
    from transformers import AutoModelForCausalLM, AutoTokenizer
    from transformers.utils import logging

    # Its progress bars and advice would break into ours, and into a participant's screen.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    device, source = best_device(), Path(name).expanduser() if name.startswith("~") else name
    try:
        network, loading = AutoModelForCausalLM.from_pretrained(
            source,
            # Most processors are slow at 16 bits.
            dtype="float32" if device == "cpu" else "auto",
            trust_remote_code=False,
            output_loading_info=True,
        )
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        network = network.to(device).eval()
    except Exception as error:  # The hub, each file format and each device raise their own kinds.
        raise _cannot_load(name, str(error).strip().partition("\n")[0]) from error
    if loading["missing_keys"]:
        # transformers would fill them with random numbers.
        raise _cannot_load(name, "its files lack some of a text generator's weights")
    return Weights(network, tokenizer)


def _cannot_load(name: str, cause: str) -> StudyError:
    return StudyError(
        f"The model {name} cannot be loaded ({cause}).",
        "Give the folder of a model that generates text, or its name at huggingface.co, such as "
        "HuggingFaceTB/SmolLM2-135M-Instruct. The first use of a name needs the internet.",
    )
