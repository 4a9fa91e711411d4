"""Jobs in the sandbox: their records, the processes that run them, and the API that shows both."""
