"""An agent's memory: its state, history, sessions, long-term stores and audit trail."""
