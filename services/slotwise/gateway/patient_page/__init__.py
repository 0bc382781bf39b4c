"""The page that shows a patient where they stand, and the words that letters share with it."""
