"""Who may do what: roles, tokens, sessions, signed links, limits and the audit trail."""
