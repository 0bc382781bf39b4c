"""FHIR R4, as pure translation: resources to events, and a schedule to resources."""
