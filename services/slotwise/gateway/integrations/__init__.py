"""Hospital systems' ways in and out: imports, HL7 over MLLP, and outbound notices."""
