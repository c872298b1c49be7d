"""Drive llama-server, so that a run can launch it like any benchmark."""
