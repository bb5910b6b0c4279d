"""Calls that another slot makes for a run. Other packages use the names below."""

from apps.trials.remote.dispatch import Dispatcher, forget
from apps.trials.remote.messages import decode, encode

__all__ = ["Dispatcher", "decode", "encode", "forget"]
