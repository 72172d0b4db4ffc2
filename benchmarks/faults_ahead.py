"""Imported only by the process from which commands are forked, to spare each of them this work.

It takes longer than the work that a kill is aimed at, and touches no file of the user's.
"""

import pkgutil
from importlib import import_module

import openai  # noqa: F401
from faults_launching import TRAINING_MODULE

import studytui
from studytui.core.records import Record


def _build(model: type[Record]) -> None:
    model.model_rebuild(raise_errors=False)
    for each in model.__subclasses__():
        _build(each)


for module in pkgutil.walk_packages(studytui.__path__, "studytui."):
    if module.name != TRAINING_MODULE:
        import_module(module.name)
_build(Record)
