"""Runs code that launches Triton kernels with no GPU, and watches it for one kind of fault.

These modules run in the project's interpreter. They import only torch, triton, numpy and each other, and
their top-level names are distinct, so that a script can carry the definitions that it needs.
"""
