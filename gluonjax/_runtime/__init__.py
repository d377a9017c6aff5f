"""Storage cells, handles, the dispatcher, the tape and tracing. Only this layer reads values."""
