"""Asking a model for a program. Each way of asking writes a prompt that knows how to read its reply.

`from_template` has the chat prompt and a user's own, `continuation` the paper's, and `begun` the one that
begins the next version. `ways` says which a model gets. The parts of a chat prompt are the `facts`, the
`briefing` on a search's rules, the `parents` and their `descent`, the run's `lessons`, and one of the
`requests`. Text from programs, models and plugins goes through `quoting`.
"""

from funsearch.evolution.prompts.descent import SEED, Descent, Forebear
from funsearch.evolution.prompts.lessons import FailedProgram, Idea, InstanceRecord, Lessons, Plateau
from funsearch.evolution.prompts.prompt import Parent, Prompt
from funsearch.evolution.prompts.ways import Prompts

__all__ = [
    "SEED",
    "Descent",
    "FailedProgram",
    "Forebear",
    "Idea",
    "InstanceRecord",
    "Lessons",
    "Parent",
    "Plateau",
    "Prompt",
    "Prompts",
]
