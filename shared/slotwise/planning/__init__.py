"""Planners: a problem in, a draft with its decision record out."""
