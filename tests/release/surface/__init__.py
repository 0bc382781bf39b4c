"""Lists all that a program can lean on, and finds what a release offered and today's code lacks.

A surface maps each item's path, such as `message > case.listed > urgency`, to what is promised of
it. Items are named as users name them, so moving code changes nothing here.
"""
