"""Compiling a program once, with its constants read from memory, so that variants need no compile.

Nothing here has to be exact. The compiled program only screens variants, and only if it agrees with
CPython at the original constants.
"""
