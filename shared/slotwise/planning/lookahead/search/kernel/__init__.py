"""The search itself, in the Python that numba compiles. It gives the same results uncompiled.

So it allocates nothing, calls no library, and keeps every integer within 64 bits.
"""
