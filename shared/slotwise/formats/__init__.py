"""Hospitals' formats: spreadsheets, calendars, HL7 v2 and FHIR, to and from our records."""
