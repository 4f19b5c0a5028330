"""The contracts of `autograd.Function` and of custom operators."""
