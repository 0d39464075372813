"""Plain, frozen data that passes between the layers, and to and from plugins."""

from funsearch.records.of_plugins import Skeleton, Request, Response, Price, Backend, ANSWER_TOKENS, THINKING_TOKENS, FEWEST_TOKENS
from funsearch.records.of_scoring import sign_for, mean, Task, Limits, Feedback, Outcome, MOST_FEEDBACK
from funsearch.records.of_runs import Sample, ModelSummary, Credit, Provenance, SearchSummary, InstanceScore, Validation, State, Summary

__all__ = ['ANSWER_TOKENS', 'Backend', 'Credit', 'FEWEST_TOKENS', 'Feedback', 'InstanceScore', 'Limits', 'MOST_FEEDBACK', 'ModelSummary', 'Outcome', 'Price', 'Provenance', 'Request', 'Response', 'Sample', 'SearchSummary', 'Skeleton', 'State', 'Summary', 'THINKING_TOKENS', 'Task', 'Validation', 'mean', 'sign_for']
