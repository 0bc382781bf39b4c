"""The one reader of spreadsheets, for the command line, the API and the console."""
