"""Letters, text messages and mail-merge files for patients, who are known only by case."""
